"""A server that runs posted PHP code, beside the three kinds of database."""

import json
import re
from pathlib import Path

import pytest

from tests.harness import Velocity, php
from tests.harness.certificates import make_certificate
from tests.harness.mariadb import running_mariadb
from tests.harness.postgresql import running_postgres
from tests.harness.redis import running_redis

SHARES_DATABASES = pytest.mark.xdist_group("connections")

KINDS = {
    "pdo_mysql": "mysql",
    "mysqli": "mysql",
    "pdo_pgsql": "postgres",
    "pgsql": "postgres",
    "phpredis": "redis",
    "predis": "redis",
}
TRANSPORTS = ("unix", "tcp", "tls")
MODES = ("classic", "rewind")


def need(driver):
    if driver == "phpredis" and not php.has_extension("redis"):
        pytest.skip("this PHP has no phpredis")


class Databases:
    def __init__(self, site, stack):
        certificate = make_certificate()
        start = stack.enter_context
        self.servers = {
            "mysql": start(running_mariadb(site.directory / "mysql", certificate)),
            "postgres": start(running_postgres(site.directory / "pg", certificate)),
            "redis": start(running_redis(site.directory / "redis", certificate)),
        }
        self.mysql = self.servers["mysql"].create_database()
        self.postgres = self.servers["postgres"].create_database()
        self.redis = self.servers["redis"]
        self.other_ca, _ = make_certificate().save(site.directory, "other")
        self.mysql.execute("CREATE TABLE marks (mark VARCHAR(40))")
        self.postgres.execute("CREATE TABLE marks (mark TEXT)")
        self.servers["mysql"].execute(
            f"CREATE DATABASE other; CREATE ROLE clerk;"
            f"GRANT ALL ON other.* TO {self.mysql.user}@localhost;"
            f"GRANT clerk TO {self.mysql.user}@localhost"
        )
        self.servers["postgres"].execute(
            f"CREATE ROLE clerk; GRANT clerk TO {self.postgres.user}"
        )

    def describe(self):
        described = {
            kind: {"port": server.port, "ca": server.ca_file}
            for kind, server in self.servers.items()
        }
        for kind, each in (("mysql", self.mysql), ("postgres", self.postgres)):
            described[kind] |= {"database": each.name, "user": each.user}
            described[kind] |= {"password": each.password}
        described["mysql"]["socket"] = self.mysql.socket
        described["postgres"]["socket"] = self.postgres.server.directory
        described["redis"]["socket"] = self.redis.socket
        described["redis"]["tls_port"] = self.redis.tls_port
        return json.dumps(described, default=str)


class Application(Velocity):
    """One worker, unless the settings say otherwise."""

    def __init__(self, site, databases, mode, *flags, settings=None, **options):
        for name in ("clients.php", "leftovers.php"):
            site.write(name, Path(__file__).with_name(name).read_text())
        site.php(
            "run.php",
            f"""define('SERVERS', json_decode('{databases.describe()}', true));
            require 'clients.php';
            require 'leftovers.php';
            eval(file_get_contents('php://input'));""",
        )
        own = {"workers": 1, "php.values": {"display_errors": "1", "html_errors": "0"}}
        if mode == "rewind":
            own["warmup"] = site.php("../warm.php", "")
        settings = own | dict(settings or {})
        super().__init__(
            site.root, *flags, settings=settings, token="t" * 32, **options
        )

    def run(self, code):
        return self.post("/run.php", code, {"Content-Type": "text/plain"})

    def value(self, expression, after=""):
        response = self.run(f"{after}; echo json_encode({expression});")
        assert response.status == 200 and not response.text.startswith(
            "\n"
        ), response.text
        return response.json()

    def leftovers(self, driver):
        return self.value("array_keys(leftovers($c))", connect(driver))

    def counts(self):
        """Opened, reused and discarded."""
        text = self.get("/Q/metrics", self.authorization).text
        return tuple(
            int(
                re.search(
                    rf"^velocity_kept_connections_{name}_total (\d+)$", text, re.M
                )[1]
            )
            for name in ("opened", "reused", "discarded")
        )


def connect(driver, transport="tls", persistent=False, **changes):
    """PHP that leaves a Client in $c."""
    need(driver)
    arguments = json.dumps([driver, transport, persistent, changes], default=str)
    return f"$c = new Client(...json_decode('{arguments}', true))"
