"""`velocity doctor`, whose verdicts must agree with what a start then does."""

import os
import re
import subprocess
import sys

import pytest

from tests.harness import IS_ROOT, REPOSITORY, WORKER_USER
from tests.harness.probing import launcher_for
from tests.harness.service import service_of
from tests.harness.waiting import PATIENCE_SECONDS

NO_IO_URING = [sys.executable, REPOSITORY / "tests/harness/deny_io_uring.py", "EPERM"]
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can change user")


@pytest.fixture
def service(site):
    with service_of(site) as made:
        made.config.write_text('{"W": {"host": "127.0.0.1", "port": 0, "workers": 2}}')
        yield made


def examine(service, *flags, launcher=()):
    """Maps each topic to its lines, once a real start has confirmed the exit status."""

    def run(command):
        return subprocess.run(
            [
                *launcher,
                *service.command(command, f"--config={service.config}", *flags),
            ],
            cwd=service.site.directory,
            env={},
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def files():
        return {p: (p.lstat().st_uid, p.lstat().st_mode) for p in directory.rglob("*")}

    directory = service.site.directory
    before = files()
    doctor = run("doctor")
    assert files() == before
    start = run("start")
    if start.returncode == 0:
        service.must("stop")
    assert doctor.returncode == start.returncode, doctor.stdout + start.stderr
    assert ("FAIL" in doctor.stdout) == (doctor.returncode == 1)

    report = {}
    for mark, topic, text in re.findall(
        r"^(ok|warn|FAIL) +(Pid file|\S+) +(.*(?:\n +Fix: .*)?)",
        doctor.stdout,
        re.MULTILINE,
    ):
        report[topic] = report.get(topic, "") + f"{mark} {text}\n"
    return report


@pytest.mark.smoke
def test_a_sound_site_passes_and_its_code_does_not_run(service, site):
    mark = site.scratch / "ran"
    script = site.php("../first.php", f"touch('{mark}');")
    flags = [
        "-d",
        f"auto_prepend_file={script}",
        "-d",
        f"open_basedir={site.directory}",
    ]
    report = examine(service, *flags)
    assert report.keys() >= {"io_uring", "kTLS", "Limits"}
    assert report["PHP"].startswith("ok 8.")
    assert report["OPcache"].startswith("ok on")
    assert report["Root"] == f"ok {WORKER_USER.pw_name} can read {site.root}\n"
    assert report["Spool"].startswith("ok")
    assert report["Pid file"].startswith("ok")
    assert not mark.exists()


@pytest.mark.parametrize("loop, verdict", [("auto", "warn"), ("io_uring", "FAIL")])
def test_denied_io_uring_fails_only_if_demanded(service, loop, verdict):
    report = examine(service, f"--event-loop={loop}", launcher=NO_IO_URING)
    assert re.match(
        f"{verdict} .*not permitted.*\n +Fix: .*seccomp", report["io_uring"]
    )


def test_demanded_kernel_tls(service):
    service.config.write_text(
        '{"W": {"host": "127.0.0.1", "port": 0, "workers": 2},'
        ' "Q": {"web": {"https": {"port": 0, "ktls": "on"}}}}'
    )
    report = examine(service)
    assert re.match(r"ok available|FAIL .*\n +Fix: .*modprobe tls", report["kTLS"])
    assert report["Keys"].startswith("warn browsers do not trust")


@pytest.mark.parametrize(
    "kind, line",
    [("ebpf", "ok the probe loads"), ("container", r"warn .*\n +Fix: .*cap-add")],
)
def test_bpf(service, kind, line):
    assert re.match(line, examine(service, launcher=launcher_for(kind))["BPF"])
    fell_back = "probe is not loaded" in service.beside(".log").read_text()
    assert fell_back == line.startswith("warn")


def test_bpf_is_not_tried_unless_wanted(service):
    service.configure({"probe": "proc"})
    assert examine(service)["BPF"].startswith("ok not wanted")


@pytest.mark.parametrize("workers, verdict", [(2, "warn"), (300, "FAIL")])
def test_few_descriptors(service, workers, verdict):
    report = examine(service, f"--workers={workers}", launcher=["prlimit", "-n200"])
    assert re.match(f"{verdict} .*descriptors.* is 200; raise it", report["Limits"])


def test_opcache_off(service):
    report = examine(service, "-d", "opcache.enable=0")
    assert re.match(r"warn off.*\n +Fix: set opcache.enable=1", report["OPcache"])


def test_opcache_missing(service, site):
    ini = site.write("../php.ini", "")
    report = examine(service, f"--php-ini={ini}", launcher=["env", "PHP_INI_SCAN_DIR="])
    assert re.match(r"warn missing.*\n +Fix: install", report["OPcache"])


def test_wrong_settings_do_not_hide_the_kernel(service):
    report = examine(service, "--root=absent")
    assert re.match("FAIL .*absent", report["Settings"])
    assert report.keys() >= {"io_uring", "kTLS"}


def test_directories_to_write(service, site):
    missing = site.directory / "var/cache"
    service.configure({"writable": [str(missing)], "spool.dir": "/proc"})
    report = examine(service)
    assert report["Writable"].startswith(f"ok the start creates {missing}")
    assert re.match(r"warn cannot create a file.*\n +Fix: ", report["Spool"])

    service.configure({"writable": [str(site.write("file", ""))]})
    assert re.match("FAIL .*file is not a directory", examine(service)["Writable"])


def test_a_pid_file_that_cannot_be_written(service):
    service.pid_file.mkdir()
    assert re.match("FAIL .*not a regular file", examine(service)["Pid file"])
    service.pid_file.rmdir()
    service.pid_file.parent.rmdir()
    assert re.match(r"FAIL .*No such.*\n +Fix: create", examine(service)["Pid file"])


@needs_root
def test_a_root_that_the_user_cannot_read(service, site):
    site.php("index.php", "").chmod(0o600)
    report = examine(service, "--user=nobody")
    assert re.match("warn nobody cannot read .*index.php", report["Root"])
    site.root.chmod(0o700)
    assert examine(service, "--user=nobody")["Root"].startswith("warn nobody cannot")


@needs_root
def test_php_as_root(service, site):
    os.chown(site.root, 0, 0)
    assert examine(service)["User"].startswith("ok PHP runs as www-data")
    report = examine(service, "--allow-root-workers")
    assert re.match(r"warn PHP runs as root.*\n.*--user", report["User"])


@needs_root
def test_a_key_that_php_can_read(service, site):
    cert, key = site.directory / "cert.pem", site.directory / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost".split()
    subprocess.run([*request, "-out", cert, "-keyout", key], check=True)
    flags = ["--https-port=0", f"--cert={cert}", f"--key={key}"]
    assert examine(service, *flags)["Keys"].startswith("ok")
    key.chmod(0o644)
    assert f"chmod 600 {key}" in examine(service, *flags)["Keys"]
