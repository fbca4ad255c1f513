"""Each worker's memory, with the probe and without."""

import json
import os
import signal

import pytest

from tests.harness import processes, wait_until
from tests.harness.probing import HOG, KEPT_KB, Watched


def workers_of(watched):
    return {each["pid"]: each for each in watched.api("workers")["workers"]}


def exact_pss_kb(pid):
    try:
        return processes.memory_kb(pid)["Pss"]
    except PermissionError:
        pytest.skip("reading a worker's smaps_rollup needs CAP_SYS_PTRACE")


def wait_until_measured(watched, count):
    def measured():
        figures = watched.figures()
        is_whole = figures["workersMeasured"] == count and figures["serverPssKb"]
        return figures if is_whole else None

    return wait_until(measured, f"{count} workers to be measured")


@pytest.mark.parametrize("kind", ["ebpf", "container", "user"])
def test_a_worker_that_keeps_50_mb_shows_it(serve, site, kind):
    site.php("hog.php", HOG)
    watched = Watched(serve, site, kind, workers=8)
    wait_until_measured(watched, 8)
    note = site.scratch / "hog"
    watched.server.begin("/hog.php")
    wait_until(note.exists, "the script to take its memory")
    pid, _ = json.loads(note.read_text())
    try:
        wait_until(lambda: workers_of(watched)[pid]["pssKb"] > KEPT_KB, "the 50 MB")
        shown = workers_of(watched)[pid]
        assert shown["privateKb"] > KEPT_KB
        assert watched.figures()["workersPssKb"] > KEPT_KB
        assert shown["pssKb"] == pytest.approx(exact_pss_kb(pid), rel=0.05)
        if kind == "ebpf":
            rows = {row["key"]: row["value"] for row in watched.dump("velocity_memory")}
            assert set(rows) == set(watched.server.workers)
            anonymous_kb = processes.anonymous_kb(pid)
            assert rows[pid]["anonymous_kb"] == pytest.approx(anonymous_kb, rel=0.1)
            assert rows[pid]["pss_kb"] == pytest.approx(shown["pssKb"], rel=0.05)
            assert rows[pid]["page_tables_kb"] > 0
    finally:
        note.unlink()


@pytest.mark.parametrize("kind", ["ebpf", "container", "user"])
def test_the_totals_cover_every_process(serve, site, kind):
    watched = Watched(serve, site, kind, workers=4)
    workers = watched.server.workers
    others = set(watched.server.pids) - set(workers)

    def agrees():
        figures = watched.figures()
        return [figures["workersPssKb"], figures["serverPssKb"]] == pytest.approx(
            [sum(map(exact_pss_kb, pids)) for pids in (workers, others)], rel=0.05
        )

    figures = wait_until_measured(watched, 4)
    assert 0 < figures["workersPrivateKb"] < figures["workersPssKb"]
    assert figures["workersPageTablesKb"] > 0
    wait_until(agrees, "the totals to match smaps_rollup")


@pytest.mark.parametrize("kind", ["ebpf", "container"])
def test_a_worker_that_has_gone_leaves_nothing_behind(serve, site, kind):
    watched = Watched(serve, site, kind)
    server = watched.server
    server.expected_errors.append("SIGKILL")
    wait_until_measured(watched, 2)
    before = processes.descriptor_count(server.supervisor)
    victim = server.workers[0]
    os.kill(victim, signal.SIGKILL)

    def successor_is_measured():
        workers = workers_of(watched)
        sizes = [each["pssKb"] for each in workers.values()]
        return victim not in workers and len(sizes) == 2 and all(sizes)

    wait_until(successor_is_measured, "the successor to be measured")
    wait_until(
        lambda: processes.descriptor_count(server.supervisor) <= before, "its file"
    )
    if kind == "ebpf":
        assert victim not in [row["key"] for row in watched.dump("velocity_memory")]


def test_status_counts_requests_and_generations(serve, site):
    site.php("index.php", "echo 'hello';")
    watched = Watched(serve, site, "user")
    server = watched.server
    for _ in range(3):
        assert server.get("/").status == 200
    wait_until(lambda: watched.figures()["requests"] == 3, "three requests")
    assert watched.figures()["generation"] == 1
    server.expected_errors.append("zygote .* has gone")
    os.kill(server.zygote, signal.SIGKILL)
    wait_until(lambda: watched.figures()["generation"] == 2, "a new generation")
    server.replace()
    assert (watched.figures()["generation"], watched.figures()["requests"]) == (3, 3)


@pytest.mark.parametrize("warms_up", [False, True])
def test_workers_cannot_read_each_other_without_root(serve, site, warms_up):
    site.php(
        "peek.php",
        """
        $opens = fn ($name) => (bool) @fopen("/proc/$_GET[pid]/$name", 'r');
        echo json_encode([getmypid(), $opens('status'), $opens('mem')]);
        """,
    )
    site.php("warm.php", "$warm = 1;")
    settings = {"warmup": str(site.root / "warm.php")} if warms_up else {}
    watched = Watched(serve, site, "user", **settings)
    wait_until_measured(watched, 2)
    for pid in watched.server.pids:
        answer = watched.server.get(f"/peek.php?pid={pid}")
        reader, opens_status, opens_memory = json.loads(answer.body)
        assert opens_status
        assert reader == pid or not opens_memory
