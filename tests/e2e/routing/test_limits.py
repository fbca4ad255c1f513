"""The action `limit`. Its rates are so low that no allowance returns during a test."""

from collections import Counter

import pytest

from tests.harness import Velocity, request_bytes, wait_until
from tests.harness.passwords import basic, htpasswd

THREE = {"rate": 0.001, "burst": 3}


@pytest.fixture(scope="module")
def server(shared_site):
    shared_site.php("index.php", "header('Cache-Control: max-age=600');")
    shared_site.php("login.php", "")
    users = shared_site.write("../users", htpasswd("ann", "secret"))
    rules = [
        {"path": "^/search", "limit": THREE},
        {"path": r"^/login\.php$", "method": "POST", "limit": THREE},
        {"path": "^/private", "auth": {"file": users}, "limit": THREE},
        {"path": "^/quick", "limit": {"rate": 5, "burst": 1}},
    ]
    settings = {
        "rules": rules,
        "instances": 2,
        "proxy.trusted": ["127.0.0.1"],
        "Q.web.cache.enabled": True,
    }
    with Velocity(shared_site.root, settings=settings) as started:
        yield started


def client(address):
    return {"X-Forwarded-For": address}


def statuses(server, target, address, count):
    return [server.get(target, client(address)).status for _ in range(count)]


@pytest.mark.smoke
def test_all_instances_count_together_and_cached_pages_count_too(server):
    assert statuses(server, "/search", "192.0.2.1", 30) == [200] * 3 + [429] * 27
    refused = server.get("/search", client("192.0.2.1"))
    assert 900 < int(refused.header("Retry-After")) <= 1000
    server.wait_for_log("429 for 192.0.2.1: it exceeds the limit of rule 1")
    assert statuses(server, "/search", "192.0.2.2", 1) == [200]
    assert statuses(server, "/other", "192.0.2.1", 1) == [200]


def test_an_ipv6_client_is_its_network(server):
    same = [f"2001:db8:0:1:{number}::1" for number in range(1, 6)]
    found = [statuses(server, "/search", each, 1)[0] for each in same]
    assert Counter(found) == {200: 3, 429: 2}
    assert statuses(server, "/search", "2001:db8:0:2::1", 1) == [200]


def test_a_path_info_counts_and_a_request_counts_once(server):
    who, large = client("192.0.2.3"), "x" * 100_000
    targets = ["/login.php", "/login.php/a", "/login.php/b"]
    assert [server.post(each, large, who).status for each in targets] == [200] * 3
    assert server.get("/login.php", who).status == 200
    with server.wire() as wire:
        head = request_bytes(
            "/login.php/c", "POST", who | {"Content-Length": "9999999"}
        )
        assert wire.exchange(head).status == 429


def test_guesses_count_and_a_check_does_not_count_twice(server):
    attempts = [basic("ann", each) for each in ("a", "b", "secret", "secret")]
    found = [server.get("/private", client("192.0.2.4") | each) for each in attempts]
    assert [each.status for each in found] == [401, 401, 200, 429]


def test_the_allowance_returns(server):
    for status in (429, 200):
        wait_until(lambda: server.get("/quick").status == status, f"{status}")


def test_new_instances_forgive_nobody(server):
    assert statuses(server, "/search", "192.0.2.5", 3) == [200] * 3
    assert server.reload_edge() is None
    assert statuses(server, "/search", "192.0.2.5", 1) == [429]
