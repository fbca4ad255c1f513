"""Deploys the Symfony applications of tests/e2e/frameworks."""

import secrets
import shutil
import subprocess

from tests.harness import php
from tests.harness.composer import DEBIAN_LIBRARIES, composer_install
from tests.harness.composer import major_version, require_libraries
from tests.harness.mariadb import Database
from tests.harness.site import Site
from tests.harness.velocity import REPOSITORY

VERSION = major_version("php-symfony-framework-bundle")
STOCK_VERSIONS = (6, 7)

_APPLICATIONS = REPOSITORY / "tests/e2e/frameworks"
_RUNTIME_TEMPLATE = "Symfony/Component/Runtime/Internal/autoload_runtime.template"
_STOCK_LIBRARIES = [
    "Symfony/Bundle/FrameworkBundle",
    "Symfony/Bundle/TwigBundle",
    "Symfony/Component/Console",
    "Symfony/Component/Dotenv",
    "Symfony/Component/Runtime",
    "Symfony/Component/Security/Csrf",
    "Symfony/Component/Yaml",
]
_SESSIONS_TABLE = """CREATE TABLE sessions (
    sess_id VARBINARY(128) PRIMARY KEY, sess_data BLOB,
    sess_lifetime INT UNSIGNED, sess_time INT UNSIGNED)"""


def deploy_symfony(site: Site, environment: str = "prod") -> None:
    """The project fills the site's directory, so its `public` is the site's root."""
    shutil.copytree(_APPLICATIONS / "symfony", site.directory, dirs_exist_ok=True)
    _install(site, APP_ENV=environment)


def deploy_stock_symfony(site: Site, database: Database) -> None:
    """In the shape of a new project, with its sessions in the database."""
    shutil.copytree(_APPLICATIONS / "stock/symfony", site.directory, dirs_exist_ok=True)
    require_libraries(site, *_STOCK_LIBRARIES)
    database.execute(_SESSIONS_TABLE)
    url = f"mysql://{database.user}:{database.password}@localhost/{database.name}"
    _install(site, APP_ENV="prod", DATABASE_URL=f"{url}?unix_socket={database.socket}")


def console(site: Site, *arguments: str) -> None:
    command = [php.cli(), str(site.directory / "bin/console"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    site.give_to_worker()


def _install(site: Site, **variables: str) -> None:
    variables |= {"APP_SECRET": secrets.token_hex(16), "APP_TITLE": "Noticeboard"}
    site.write("../.env", "".join(f"{k}={v}\n" for k, v in variables.items()))
    composer_install(site)
    # As symfony/runtime's Composer plugin writes it.
    runtime = (
        (DEBIAN_LIBRARIES / _RUNTIME_TEMPLATE)
        .read_text()
        .replace("%runtime_class%", r"'Symfony\Component\Runtime\SymfonyRuntime'")
        .replace("%runtime_options%", "['project_dir' => dirname(__DIR__)]")
    )
    site.write("../vendor/autoload_runtime.php", runtime)
