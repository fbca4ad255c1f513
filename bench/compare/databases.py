"""The Laravel 13 cases' databases. Each yields the variables for Laravel's .env."""

import contextlib
from collections.abc import Iterator

from tests.harness import Site
from tests.harness.certificates import make_certificate
from tests.harness.client import HOST
from tests.harness.laravel import mariadb_variables
from tests.harness.mariadb import running_mariadb
from tests.harness.postgresql import running_postgres


@contextlib.contextmanager
def mariadb(site: Site) -> Iterator[dict[str, str]]:
    with running_mariadb(site.directory / "mariadb") as server:
        yield mariadb_variables(server.create_database())


@contextlib.contextmanager
def mariadb_over_tls(site: Site) -> Iterator[dict[str, str]]:
    with running_mariadb(site.directory / "mariadb", make_certificate()) as server:
        database = server.create_database()
        server.execute(f"ALTER USER {database.user}@localhost REQUIRE SSL")
        yield mariadb_variables(database) | {
            "DB_SOCKET": "",
            "DB_HOST": HOST,
            "DB_PORT": str(server.port),
            "MYSQL_ATTR_SSL_CA": str(server.ca_file),
        }


@contextlib.contextmanager
def postgresql(site: Site) -> Iterator[dict[str, str]]:
    with running_postgres(site.directory / "postgresql", make_certificate()) as server:
        database = server.create_database()
        address = f"{database.user}:{database.password}@{HOST}:{server.port}"
        url = f"pgsql://{address}/{database.name}?sslmode=disable"
        yield {"DB_CONNECTION": "pgsql", "DB_URL": url}
