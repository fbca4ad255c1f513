"""The Containerfile's image, as docs/guides/containers.md describes it.

VELOCITY_TEST_BUILD_STAGE=1 also runs the stage that compiles, which takes minutes.
"""

import errno
import json
import os
import shutil

import pytest

from tests.e2e.packaging.container import PROFILE, Container
from tests.e2e.packaging.image import build_image
from tests.e2e.packaging.machine import INSTALLS, need_namespaces, need_plain_build
from tests.harness import REPOSITORY, processes, wait_until
from tests.harness.probing import need_bpf

pytestmark = [pytest.mark.full, INSTALLS]

SESSIONS = "/var/lib/php/sessions"
CPUS = sorted(os.sched_getaffinity(0))
FOR_THE_PROBE = ["BPF", "PERFMON", "SETUID", "SETGID", "KILL"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    need_plain_build()
    need_namespaces()
    directory = tmp_path_factory.mktemp("image")
    try:
        yield build_image(directory, bool(os.environ.get("VELOCITY_TEST_BUILD_STAGE")))
    finally:
        shutil.rmtree(directory)


def status_of(container):
    return json.loads(container.execute("velocity", "status", "--json"))


def test_serves_the_example_as_pid_1_without_root(image):
    with Container(image, REPOSITORY / "examples/hello") as container:
        assert "Ada" in container.get("/?name=Ada").text
        assert container.get("/style.css").header("Content-Type").startswith("text/css")

        assert processes.name(container.init) == "velocity"
        assert processes.status(container.init)["NSpid"].split()[-1] == "1"
        runtime = int(processes.status(container.init)["PPid"])
        for pid in set(container.pids) - {runtime}:
            if status := processes.status(pid):
                assert set(status["Uid"].split() + status["Gid"].split()) == {"33"}
                assert int(status["CapBnd"], 16) == 0
        assert "[warning]" not in container.log


def test_exposes_the_default_port(image):
    page = (REPOSITORY / "docs/reference/settings.md").read_text()
    assert f"`VELOCITY_PORT` | {image.port} |" in page


def test_runs_as_a_user_without_a_name(image, site):
    site.php("index.php", "session_start(); echo posix_geteuid();")
    flags = ["-d", "session.save_path=/tmp"]
    options = ["--user=54321:0"]
    with Container(image, site.directory, *flags, options=options) as container:
        assert container.get("/").text == "54321"


def test_php_removes_old_sessions_itself(image, site):
    code = """
        touch(session_save_path() . '/sess_old', 1);
        session_start();
        echo ini_get('session.gc_probability'), ' ', session_gc();"""
    site.php("index.php", code)
    assert image.path(SESSIONS).stat().st_mode & 0o7777 == 0o1777
    flags = ["-d", "session.gc_divisor=999999999"]  # Only session_gc() is to collect.
    options = [f"--tmpfs={SESSIONS}"]
    with Container(image, site.directory, *flags, options=options) as container:
        assert container.get("/").text == "1 1"


@pytest.mark.parametrize("cpus", [CPUS[-1:], CPUS[-2:]], ids=["one", "two"])
def test_pins_an_instance_and_its_workers_to_each_cpu_of_the_set(image, site, cpus):
    site.php("index.php", "readfile('/proc/self/status');")
    with Container(image, site.directory, "--pin", cpus=cpus) as container:
        pinned = (processes.status(pid) for pid in container.instances)
        assert sorted(int(each["Cpus_allowed_list"]) for each in pinned) == cpus

        seen = set()

        def every_cpu_has_answered():
            lines = container.get("/").text.splitlines()
            fields = dict(line.split(":", 1) for line in lines)
            seen.add(int(fields["Cpus_allowed_list"]))
            return seen == set(cpus)

        wait_until(every_cpu_has_answered, "a worker on each CPU")


def test_the_profile_allows_io_uring(image, site):
    site.php("index.php", "echo 'served';")
    with Container(image, site.directory) as container:
        assert container.get("/").text == "served"
        for pid in container.instances:
            assert processes.status(pid)["Seccomp"] == "2"
            assert "anon_inode:[io_uring]" in processes.descriptors(pid)


def test_a_profile_without_io_uring_leaves_epoll(image, site, tmp_path):
    profile = json.loads(PROFILE.read_text())
    rules = profile["syscalls"]
    profile["syscalls"] = [r for r in rules if "io_uring_setup" not in r["names"]]
    stricter = tmp_path / "seccomp.json"
    stricter.write_text(json.dumps(profile))
    site.php("index.php", "echo 'served';")
    options = [f"--seccomp={stricter}"]
    with Container(image, site.directory, options=options) as container:
        assert container.get("/").text == "served"
        assert "running on epoll" in container.log


def test_the_profile_refuses_what_it_does_not_name(image, site):
    # Neither needs a capability, so only the filter stands in their way.
    commands = "unshare --user true 2>&1; setarch --addr-no-randomize true 2>&1"
    site.php("index.php", f"system('{commands}');")
    with Container(image, site.directory) as container:
        lines = container.get("/").text.splitlines()
    assert len(lines) == 2
    assert all(line.endswith(os.strerror(errno.EPERM)) for line in lines)


def test_rewinds_and_spools_under_the_profile(image, site):
    site.php("../warmup.php", "class Visits { static $count = 0; }")
    site.php(
        "index.php",
        "echo ++Visits::$count, ' ', getmypid(), ' ', $_FILES['f']['size'];",
    )
    size = 1 << 20
    head = 'Content-Disposition: form-data; name="f"; filename="f"'
    body = f"--b\r\n{head}\r\n\r\n{'x' * size}\r\n--b--\r\n"
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    flags = ["--warmup=warmup.php", "--instances=1", "--workers=1"]
    with Container(image, site.directory, *flags) as container:
        [answer] = {container.post("/", body, form).text for _ in range(3)}
    assert answer.startswith("1 ") and answer.endswith(f" {size}")


def test_reaps_orphans(image, site):
    site.php("index.php", "echo exec('sleep 1000 >/dev/null 2>&1 & echo $!');")
    with Container(image, site.directory) as container:
        inner_pid = container.get("/").text

        def adopted():
            children = processes.children(container.init)
            return [pid for pid in children if processes.name(pid) == "sleep"]

        [orphan] = wait_until(adopted, "PID 1 to adopt the orphan")
        container.execute("sh", "-c", f"kill {inner_pid}")
        wait_until(lambda: not processes.exists(orphan), "the orphan to be reaped")


def test_sigterm_lets_a_request_finish_and_ends_the_container(image, site):
    site.php(
        "index.php",
        """
        touch('/tmp/held');
        do { usleep(10000); clearstatcache(); } while (file_exists('/tmp/held'));
        echo 'finished';
        """,
    )
    with Container(image, site.directory) as container:
        held = container.file("/tmp/held")
        with container.begin("/") as running:
            wait_until(held.exists, "the script to run")
            container.terminate()
            container.wait_for_log("Stopping")
            held.unlink()
            assert running.read_response().text == "finished"
        assert container.wait_for_exit() == 0
        assert not container.pids


def test_commands_work_inside(image, site):
    site.php("index.php", "echo 'served';")
    with Container(image, site.directory) as container:
        container.execute("velocity", "reload")
        assert status_of(container)["reloads"] == 1
        token = container.execute("velocity", "token").strip()
        metrics = container.get("/Q/metrics", {"Authorization": f"Bearer {token}"})
        assert metrics.status == 200
        assert container.get("/").text == "served"


def test_figures_come_from_proc_without_capabilities(image, site):
    with Container(image, site.directory) as container:
        wait_until(lambda: status_of(container)["workersPssKb"], "workers' memory")
        assert status_of(container)["source"] == "proc"


def test_the_probe_loads_with_the_documented_capabilities(image, site):
    need_bpf()
    site.php("index.php", "echo posix_geteuid();")
    options = ["--user=0:0", *(f"--cap-add={name}" for name in FOR_THE_PROBE)]
    flag = "--user=www-data"
    with Container(image, site.directory, flag, options=options) as container:
        assert container.get("/").text == "33"
        assert status_of(container)["source"] == "ebpf"
        wait_until(lambda: status_of(container)["workersPssKb"], "workers' memory")
        wait_until(lambda: status_of(container)["closeWaitTotal"], "a closed socket")
        container.execute("velocity", "reload")
        assert container.get("/").text == "33"
