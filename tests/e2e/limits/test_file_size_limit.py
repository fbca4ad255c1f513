"""At RLIMIT_FSIZE a write fails, and whoever made it lives on."""

import os
import subprocess

import pytest

from tests.harness import BUILD_DIR, wait_until
from tests.harness.sample_site import MIB

SIZE_MAX = 64 * MIB  # The limit also holds for the server's shared memory.
LIMITED = ["prlimit", f"--fsize={SIZE_MAX}"]


@pytest.fixture
def full_file(site):
    path = site.scratch / "full"
    path.touch()
    path.chmod(0o666)
    os.truncate(path, SIZE_MAX)
    return path


def test_a_full_server_log_costs_only_its_lines(serve, site):
    site.php("log.php", "error_log($_GET['say']); echo getmypid();")
    server = serve("--workers=1", launcher=LIMITED)
    worker = server.get("/log.php?say=before").text
    size = server.log_path.stat().st_size
    os.truncate(server.log_path, SIZE_MAX)
    response = server.get("/log.php?say=lost")
    os.truncate(server.log_path, size)
    assert (response.status, response.text) == (200, worker)
    assert server.get("/log.php?say=after").text == worker
    server.wait_for_log("after")
    assert "lost" not in server.log


@pytest.mark.parametrize("script", ["write.php", "cgi.php"])
def test_a_script_outlives_its_writes_to_a_full_file(serve, site, full_file, script):
    code = f"""error_log('lost');
        echo json_encode(@file_put_contents('{full_file}', 'x', FILE_APPEND));"""
    site.php(script, code)
    settings = {"cgi.patterns": ["^/cgi"]}
    server = serve(f"-derror_log={full_file}", settings=settings, launcher=LIMITED)
    response = server.get(f"/{script}")
    assert (response.status, response.text) == (200, "false")


def test_a_body_above_the_limit_is_refused_with_the_cause(serve):
    settings = {"maxBodySize": 0}
    server = serve(settings=settings, launcher=LIMITED, expected_errors=["too large"])
    assert server.post("/echo.php", bytes(SIZE_MAX + 1)).status == 503
    server.wait_for_log("upload was refused.*File too large")
    assert server.post("/echo.php", b"small").text == "small"


def test_the_access_log_needs_no_higher_limit(serve, site):
    log = site.scratch / "access.log"
    launcher = ["prlimit", f"--fsize={4 * MIB}"]
    # A warm-up's snapshot is a larger file than that.
    server = serve(f"--access-log={log}", settings={"warmup": None}, launcher=launcher)
    assert server.get("/echo.php?say=hi").text == "hi"
    wait_until(lambda: "say=hi" in log.read_text(), "its line")


def test_a_limit_too_low_to_start_is_named(site):
    command = [BUILD_DIR / "velocity", f"--root={site.root}", "--port=0"]
    ended = subprocess.run(
        ["prlimit", "--fsize=100000", *command], capture_output=True, text=True
    )
    assert ended.returncode == 1 and "LimitFSIZE" in ended.stderr
