"""A command that cannot succeed leaves the running server as it was."""

import pytest

from tests.harness import WORKER_USER
from tests.harness.sample_site import needs_root
from tests.harness.service import service_of

AS_WORKER = {"user": WORKER_USER.pw_name}


@pytest.fixture
def service(site):
    with service_of(site) as made:
        yield made


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"cgi.patterns": ["x"], "cgi.binary": "/no/such"}, "/no/such"),
        ({"keepGlobals": ["_GET"]}, "_GET"),
    ],
)
def test_restart_stops_nothing_if_php_cannot_start(service, settings, cause):
    service.start()
    pid = service.pid
    service.configure(settings)
    refusal = service.refusal("restart")
    assert "nothing was stopped" in refusal and cause in refusal
    assert service.status()["pid"] == pid


def test_restart_stops_nothing_if_the_log_cannot_be_opened(service):
    service.start()
    service.beside(".log").unlink()
    service.beside(".log").mkdir()
    assert "nothing was stopped" in service.refusal("restart")
    assert service.status()["running"]


@needs_root
def test_the_pid_file_may_lie_in_a_writable_directory(service):
    service.configure({**AS_WORKER, "writable": [str(service.pid_file.parent)]})
    service.start()
    service.must("reload")
    assert {file.lstat().st_uid for file in service.pid_file.parent.iterdir()} == {0}
    service.must("restart")


@needs_root
def test_a_failed_reload_gives_the_writable_directories_back(service, site):
    site.php("write.php", "echo file_put_contents('../storage/file', 'new');")
    writable = {"writable": [str(site.directory / "storage")]}
    service.configure({**writable, **AS_WORKER})
    service.start()
    assert service.get("/write.php").text == "3"

    site.php("down.php", "http_response_code(500);")
    service.configure({**writable, "user": "daemon", "health.path": "/down.php"})
    assert "the old server goes on" in service.refusal("reload")
    assert service.get("/write.php").text == "3"
