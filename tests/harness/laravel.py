"""Deploys the Laravel application of tests/applications/laravel."""

import base64
import secrets
import shutil
import subprocess

from tests.harness import php
from tests.harness.site import Site
from tests.harness.velocity import REPOSITORY

_SOURCE = REPOSITORY / "tests/applications/laravel"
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
        shutil.copytree(_SOURCE, site.directory, dirs_exist_ok=True)
        for name in _WRITABLE_DIRECTORIES:
            (site.directory / name).mkdir(parents=True)
        key = base64.b64encode(secrets.token_bytes(32)).decode()
        site.write("../.env", f"APP_NAME=Guestbook\nAPP_KEY=base64:{key}\n")
        self.artisan("storage:link")

    def artisan(self, *arguments: str) -> None:
        """Runs a command, such as `optimize`, which caches settings and routes."""
        command = [php.cli(), str(self._site.directory / "artisan"), *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        self._site.give_to_worker()
