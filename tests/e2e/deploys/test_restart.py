"""`restart` stops no server for one that a reload would refuse."""

import socket

import pytest

from tests.harness import WORKER_USER
from tests.harness.client import HOST
from tests.harness.sample_site import needs_root
from tests.harness.service import service_of


@pytest.fixture
def service(site):
    with service_of(site) as made:
        yield made


def assert_refused(service, cause):
    before = set(service.pids)
    refusal = service.refusal("restart")
    assert "nothing was stopped" in refusal and cause in refusal
    assert service.status()["pid"] in before


@pytest.mark.parametrize("zygote", [True, False])
def test_a_release_that_fails_its_health_check_is_refused(service, site, zygote):
    for name, code in ("good", "echo 'good';"), ("bad", "http_response_code(500);"):
        site.php(f"../{name}/up.php", code)
    current = site.directory / "current"
    current.symlink_to("good")
    service.configure({"health.path": "/up.php", "zygote": zygote})
    service.start(f"--root={current}")
    current.unlink()
    current.symlink_to("bad")
    assert "answered 500" in service.refusal("reload")
    assert_refused(service, "/up.php (Q.webserver.health.path) answered 500")
    assert service.get("/up.php").text == "good"

    site.php("../bad/up.php", "echo 'mended';")
    service.must("restart")
    assert service.get("/up.php").text == "mended"


def test_a_port_in_use_is_refused_unless_the_server_itself_has_it(service):
    service.start()
    own_port = int(service.status()["address"].rpartition(":")[2])
    with socket.create_server((HOST, 0)) as other:
        service.configure({"port": other.getsockname()[1]})
        assert_refused(service, "in use")
    service.configure({"port": own_port})
    service.must("restart")


def test_an_access_log_that_cannot_be_opened_is_refused(service, site):
    service.start()
    service.configure({"log.access": str(site.scratch)})
    assert_refused(service, "cannot open the access log")


@needs_root
def test_a_refusal_gives_the_writable_directories_back(service, site):
    storage = site.directory / "storage"
    service.configure({"writable": [str(storage)], "user": WORKER_USER.pw_name})
    service.start()
    service.configure(
        {"writable": [str(storage)], "user": "daemon", "health.path": "/missing"}
    )
    assert_refused(service, "/missing")
    assert storage.stat().st_uid == WORKER_USER.pw_uid
