"""One upstream, and a server of two instances before it, for a module's tests."""

import pytest

from tests.e2e.proxy.upstream import Upstream
from tests.harness import Site, Velocity
from tests.harness.passwords import htpasswd
from tests.harness.ports import reserved_port


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as started:
        yield started


@pytest.fixture(scope="module")
def server(upstream):
    url = upstream.url
    with Site() as site, reserved_port() as closed_port:
        site.php("index.php", "echo 'PHP';")
        site.write("sorry.html", "Sorry")
        site.write(".htaccess", 'RedirectMatch 404 "/\\."\n')
        site.write("up/closed/.htaccess", "Require all denied\n")
        users = site.write("../users", htpasswd("ann", "secret"))
        configured = {"Host": "inner", "Authorization": "Bearer key", "Cookie": ""}
        rules = [
            {"path": "^/(up|replaced)/admin(/|$)", "status": 403},
            {"path": "^/up/limited", "limit": {"rate": 0.001, "burst": 1}},
            {"path": "^/up/hasty/", "timeout": 0.2},
            {"path": "^/(up/|node_modules/|@)", "proxy": url},
            {"path": "^/stripped/", "proxy": f"{url}/"},
            {"path": "^/replaced", "proxy": f"{url}/v2/"},
            {"path": r"^/item/(\w+)$", "proxy": f"{url}/show?id=$1"},
            {"path": "^/keyed/", "proxy": {"url": url, "headers": configured}},
            {"path": "^/down/", "proxy": f"http://127.0.0.1:{closed_port}"},
            {"path": "^/up/staff/", "auth": {"file": users}},
        ]
        with Velocity(
            site.root,
            settings={
                "instances": 2,
                "workers": 1,
                "rules": rules,
                "headers": {"X-Site": "added"},
                "errorPages": {"502": "sorry.html"},
                "maxBodySize": 200,
            },
            token="secret",
            expected_errors=["the upstream "],
        ) as started:
            yield started
