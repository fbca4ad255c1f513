"""Each application's access log, and its name in the error log."""

import contextlib
import fcntl
import json
import os
import re
import signal
from pathlib import Path

import pytest

from tests.harness import IS_ROOT, Velocity, wait_until
from tests.harness.protocol import Protocol

TOKEN = "a-token-for-the-tests"
OPEN_LOGS_MAX = 2 * 64  # They are swapped while they are being listed.


def host(site, name, **settings):
    site.write(f"../{name}/a.txt", name)
    return {"root": site.directory / name, **settings}


def with_own_logs(site, names):
    root = site.write("a.txt", "a").parent
    return {
        name: {"root": root, "log": {"access": site.scratch / f"{name}.log"}}
        for name in names
    }


def get(client, name, target, **headers):
    return client.get(target, {"Host": name, **headers})


def targets(path):
    text = path.read_text() if path.exists() else ""
    return re.findall(r'(?:"(?:GET|POST) |"target":")([^ "]+)', text)


def wait_for(path, target):
    wait_until(lambda: target in targets(path), f"{target} in {path}")


def open_logs(pid):
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(link.readlink().name)
    return [name for name in found if name.endswith(".test.log")]


def lost_lines(server):
    metrics = server.get("/Q/metrics", server.authorization).text
    found = re.findall(r"^velocity_access_log_lost_lines_total (\d+)", metrics, re.M)
    return int(found[0])


@pytest.mark.smoke
def test_each_line_goes_to_its_hosts_log(site):
    top, own = site.scratch / "top.log", site.scratch / "own.log"
    in_directory = site.scratch / "logs" / "access.log"
    hosts = {
        "own.test": host(site, "own", log={"access": own, "format": "json"}),
        "dir.test": host(site, "dir", log={"dir": in_directory.parent}),
        "off.test": host(site, "off", log={"access": False}),
        "heir.test": host(site, "heir"),
    }
    settings = {"hosts": hosts, "log.access": top, "log.format": "common"}
    with Velocity(None, settings=settings) as server:
        for name in [*hosts, "unknown.test"]:
            get(server, name, f"/{name}")
        get(server, "own.test", "/Q/metrics")
        assert server.wire().exchange(b"NO HEAD\r\n\r\n").status == 400

    assert sorted(targets(top)) == ["/Q/metrics", "/heir.test", "/unknown.test"]
    assert '" 400 ' in top.read_text()
    line = json.loads(own.read_text())
    assert (line["application"], line["target"]) == ("own.test", "/own.test")
    assert re.fullmatch(r'.*"GET /dir.test \S+" 404 \d+\n', in_directory.read_text())


def test_json_names_the_application_only_among_several(site, serve):
    log = site.scratch / "access.log"
    server = serve(settings={"log.access": log, "log.format": "json"})
    server.get("/alone")
    server.replace({"hosts": {"a.test": host(site, "a")}})
    for name, target in [("a.test", "/a"), ("b.test", "/b"), ("a.test", "/Q/metrics")]:
        get(server, name, target)
        wait_for(log, target)
    lines = map(json.loads, log.read_text().splitlines())
    assert {line["target"]: line.get("application", "absent") for line in lines} == {
        "/alone": "absent",
        "/a": "a.test",
        "/b": "default",
        "/Q/metrics": None,
    }


@pytest.mark.parametrize("length, status", [(2 << 20, 413), (10, 408)])
def test_a_refused_request_is_in_its_hosts_log(site, serve, length, status):
    settings = {"maxBodySize": 1, "timeout.read": 0.2}
    server = serve(settings={"hosts": with_own_logs(site, ["a.test"]), **settings})
    head = f"POST /up HTTP/1.1\r\nHost: a.test\r\nContent-Length: {length}\r\n\r\n"
    assert server.wire().exchange(head.encode()).status == status
    wait_for(site.scratch / "a.test.log", "/up")


def test_a_thousand_logs_need_few_descriptors_and_lose_no_line(site):
    names = [f"s{number}.test" for number in range(1000)]
    with Velocity(
        None,
        settings={"hosts": with_own_logs(site, names), "instances": 1},
        launcher=["prlimit", "--nofile=1024:1024"],
    ) as server:
        with server.client() as client:
            for turn in range(2):
                for name in names:
                    assert get(client, name, f"/a.txt?{name}-{turn}").status == 200
                if IS_ROOT:  # Nobody else may look into an instance.
                    assert len(open_logs(*server.instances)) <= OPEN_LOGS_MAX
        wait_for(site.scratch / f"{names[-1]}.log", f"/a.txt?{names[-1]}-1")
        wait_until(lambda: not open_logs(server.supervisor), "the supervisor to let go")
    for name in names:
        expected = [f"/a.txt?{name}-{turn}" for turn in range(2)]
        assert targets(site.scratch / f"{name}.log") == expected
    assert "has lost" not in server.log


@pytest.mark.full
@pytest.mark.skipif(not IS_ROOT, reason="only root may look into an instance")
def test_a_quiet_log_is_closed(site, serve):
    server = serve("--instances=1", settings={"hosts": with_own_logs(site, ["a.test"])})
    for target in ["/first", "/second"]:
        get(server, "a.test", target)
        wait_for(site.scratch / "a.test.log", target)
        assert open_logs(*server.instances) == ["a.test.log"]
        wait_until(lambda: not open_logs(*server.instances), "the log to be closed")


@pytest.mark.parametrize("order", ["SIGUSR1", "reload"])
def test_rotation(site, order):
    log, old = site.scratch / "a.test.log", site.scratch / "old"
    sent = ["/before"]
    hosts = with_own_logs(site, ["a.test"])
    with Velocity(site.root, settings={"hosts": hosts}) as server:
        get(server, "a.test", "/before")
        wait_for(log, "/before")
        log.rename(old)
        server.reload() if order == "reload" else server.send_signal(signal.SIGUSR1)

        def has_switched():
            sent.append(f"/after{len(sent)}")
            get(server, "a.test", sent[-1])
            return targets(log)

        wait_until(has_switched, "a line in the new file")
    assert sorted(targets(old) + targets(log)) == sorted(sent)


def test_a_dead_instances_lines_reach_their_own_files(site, serve):
    names = ["a.test", "b.test", "c.test"]
    hosts = with_own_logs(site, names)
    server = serve(
        "--instances=1", settings={"hosts": hosts}, expected_errors=["has gone"]
    )
    with contextlib.ExitStack() as held, server.client() as client:
        for name in names:  # As a slow disk would, a lock makes lines wait.
            file = held.enter_context((site.scratch / f"{name}.log").open("a"))
            fcntl.lockf(file, fcntl.LOCK_EX)
        for number in range(200):
            for name in names:
                get(client, name, f"/{name}/{number}")
        client.get("/")  # The last answer may have come before its line was made.
        os.kill(*server.instances, signal.SIGKILL)
        server.wait_for_log("has gone")
    for name in names:
        expected = [f"/{name}/{number}" for number in range(200)]
        assert targets(site.scratch / f"{name}.log") == expected


def test_an_unusable_log_costs_only_its_own_lines(site, serve):
    obstacle = site.write("../scratch/logs", "a file")
    hosts = with_own_logs(site, ["a.test", "b.test"])
    hosts["a.test"]["log"] = {"dir": obstacle}
    error = r"\[a.test\] cannot open the access log .*logs is not a directory"
    server = serve(settings={"hosts": hosts}, token=TOKEN, expected_errors=[error])
    assert re.search(error, server.log)

    assert get(server, "a.test", "/a.txt").status == 200
    get(server, "b.test", "/other")
    wait_for(site.scratch / "b.test.log", "/other")
    server.wait_for_log(r"\[a.test\] the access log \S+ has lost 1 line")
    assert lost_lines(server) == 1
    assert len(re.findall(error, server.log)) == 1

    obstacle.unlink()
    get(server, "a.test", "/mended")
    wait_for(obstacle / "access.log", "/mended")


def test_the_only_applications_log_must_open(site):
    hosts = {"a.test": host(site, "a", log={"dir": site.write("file", "")})}
    with pytest.raises(ChildProcessError, match="cannot open the access log"):
        Velocity(None, settings={"hosts": hosts}).__enter__()


def test_full_pipes_hold_up_no_other_log(site, serve):
    pipes = [f"pipe{number}.test" for number in range(6)]
    for name in pipes:
        os.mkfifo(site.scratch / f"{name}.log")
    hosts = with_own_logs(site, [*pipes, "file.test"])
    server = serve("--instances=1", settings={"hosts": hosts}, token=TOKEN)
    agent = {"User-Agent": "x" * 3900}
    with server.client() as client:
        for name, count in zip(pipes, [2400, 50, 50, 50, 50, 50]):
            for number in range(count):
                get(client, name, f"/{number}", **agent)
    server.wait_for_log(r"\[pipe0.test\] the access log \S+ has lost \d+ lines?: its")
    get(server, "file.test", "/through")
    wait_for(site.scratch / "file.test.log", "/through")

    with (site.scratch / "pipe1.test.log").open() as reader:
        assert all(f'"GET /{number} ' in reader.readline() for number in range(50))


@pytest.mark.skipif(not IS_ROOT, reason="only root has more rights than its workers")
@pytest.mark.parametrize("aim", ["a file", "the error log"])
def test_a_link_in_a_customers_directory_is_not_followed(site, serve, aim):
    hosts = with_own_logs(site, ["a.test"])
    server = serve(settings={"hosts": hosts}, expected_errors=["is a link"])
    victim = site.write("../precious", "") if aim == "a file" else server.log_path
    log = site.scratch / "a.test.log"
    log.unlink()
    log.symlink_to(victim)
    get(server, "a.test", "/planted")
    server.wait_for_log(r"\[a.test\] the access log \S+ has lost 1 line")
    assert "/planted" not in victim.read_text()


# The error log


def test_lines_about_a_script_name_its_application(site, serve):
    site.php("../a/head.php", "http_response_code(1000);")
    site.php("../a/accel.php", "header('X-Accel-Redirect: /vault/absent');")
    mappings = {"/vault/": site.scratch}
    hosts = {"a.test": host(site, "a", accel={"mappings": mappings})}
    server = serve(settings={"hosts": hosts}, expected_errors=["200 to 999"])
    assert get(server, "a.test", "/head.php").status == 502
    server.wait_for_log(r"\[a.test\] .*200 to 999")
    assert get(server, "a.test", "/accel.php").status == 404
    server.wait_for_log(r"\[a.test\] 404 for X-Accel-Redirect")


def test_one_applications_lines_do_not_hide_anothers(site, serve):
    names = ["a.test", "b.test"]
    os.truncate(site.write("large.bin", ""), 50 << 20)
    hosts = {name: {"root": site.root} for name in names}
    server = serve(
        "--instances=1",
        settings={"hosts": hosts, "timeout.write": 0.2},
        protocol=Protocol("http"),
    )
    for name in names:
        request = f"GET /large.bin HTTP/1.1\r\nHost: {name}\r\n\r\n"
        server.wire(4096).send(request.encode())
    for name in names:
        server.wait_for_log(rf"\[{name}\] a response to \S+ was cut off")


def test_a_reload_tells_only_of_sleepers_that_have_changed(site, serve):
    hosts = {name: host(site, name) for name in ["same.test", "moved.test"]}
    server = serve(settings={"hosts": hosts})
    seen = len(server.log)
    assert "[same.test] Serving" in server.log
    hosts["moved.test"] = host(site, "elsewhere")
    assert server.reload({"hosts": hosts}) is None
    assert re.findall(r"\[(\S+)\] Serving", server.log[seen:]) == ["moved.test"]
