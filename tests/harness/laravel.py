"""Deploys the Laravel applications of tests/e2e/frameworks."""

import base64
import secrets
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.harness import php
from tests.harness.composer import (
    DEBIAN_LIBRARIES,
    composer_install,
    major_version,
    require_libraries,
)
from tests.harness.mariadb import Database
from tests.harness.site import Site
from tests.harness.velocity import REPOSITORY

VERSION = major_version("php-laravel-framework")
STOCK_VERSIONS = (10, 13)

_SOURCE = REPOSITORY / "tests/e2e/frameworks/laravel"
_STOCK = REPOSITORY / "tests/e2e/frameworks/stock"
_WRITABLE_DIRECTORIES = [
    "bootstrap/cache",
    "storage/app/public",
    "storage/framework/sessions",
    "storage/framework/views",
    "storage/logs",
]


class Laravel:
    """The project fills the site's directory, so its `public` is the site's root."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.public_storage = site.directory / "storage/app/public"
        self.log_path = site.directory / "storage/logs/laravel.log"
        for name in _WRITABLE_DIRECTORIES:
            (site.directory / name).mkdir(parents=True)
        key = base64.b64encode(secrets.token_bytes(32)).decode()
        self.add_variables(APP_NAME="Guestbook", APP_KEY=f"base64:{key}")
        self._install()

    def add_variables(self, **variables: str) -> None:
        with (self._site.directory / ".env").open("a") as dotenv:
            dotenv.writelines(f"{name}={value}\n" for name, value in variables.items())

    def artisan(self, *arguments: str) -> None:
        """Runs a command, such as `optimize`, which caches settings and routes."""
        command = [php.cli(), str(self._site.directory / "artisan"), *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        self._site.give_to_worker()

    def _install(self) -> None:
        shutil.copytree(_SOURCE, self._site.directory, dirs_exist_ok=True)
        self.artisan("storage:link")


def mariadb_variables(database: Database) -> dict[str, str]:
    return {
        "DB_CONNECTION": "mariadb",
        "DB_SOCKET": str(database.socket),
        "DB_DATABASE": database.name,
        "DB_USERNAME": database.user,
        "DB_PASSWORD": database.password,
    }


class StockLaravel(Laravel):
    """The same guestbook in the shape of a new project, with database sessions.

    `database` has the variables that lead to it. `layer` is copied over the project.
    """

    def __init__(
        self, site: Site, database: Mapping[str, str], layer: Path | None = None
    ) -> None:
        self._database = database
        self._layers = [_STOCK / "laravel", _STOCK / f"laravel-{VERSION}"]
        self._layers += [layer] if layer else []
        super().__init__(site)

    def add_settings_provider(self) -> None:
        """Its `boot` reads the table `settings` into the configuration."""
        name = "config/app.php" if VERSION == 10 else "bootstrap/providers.php"
        listing = self._site.directory / name
        first = r"App\Providers\AppServiceProvider::class,"
        added = r"App\Providers\SettingsServiceProvider::class,"
        listing.write_text(listing.read_text().replace(first, f"{first} {added}"))

    def _install(self) -> None:
        project = self._site.directory
        # Since Laravel 11 the framework has the configuration's defaults.
        shared = ["config"] if VERSION == 10 else []
        for part in ("app/Http/Controllers", "resources", "routes", *shared):
            shutil.copytree(_SOURCE / part, project / part)
        shutil.copy(_SOURCE / "artisan", project)
        for layer in self._layers:
            shutil.copytree(layer, project, dirs_exist_ok=True)
        self._install_framework()
        self.add_variables(
            APP_ENV="production",
            APP_DEBUG="false",
            APP_URL="http://localhost",
            SESSION_DRIVER="database",
            **self._database,
        )
        self.artisan("migrate", "--force")

    def _install_framework(self) -> None:
        """Where Composer puts it, since it finds its defaults by a relative path."""
        debian = DEBIAN_LIBRARIES / "Illuminate"
        package = self._site.directory / "vendor/laravel/framework"
        source = package / "src/Illuminate"
        shutil.copytree(debian, source)
        if VERSION != 10:
            (source / "config").rename(package / "config")
        require_libraries(self._site, "Illuminate", copies={debian: source})
        composer_install(self._site)
