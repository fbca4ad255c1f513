"""Deploys the Symfony application of tests/applications/symfony."""

import os
import secrets
import shutil
import subprocess
from pathlib import Path

from tests.harness.site import Site
from tests.harness.velocity import REPOSITORY

_SOURCE = REPOSITORY / "tests/applications/symfony"
_RUNTIME_TEMPLATE = Path(
    "/usr/share/php/Symfony/Component/Runtime/Internal/autoload_runtime.template"
)


def composer_install(site: Site) -> None:
    """Has Composer write vendor/ for the composer.json beside the root, offline."""
    done = subprocess.run(
        ["composer", "install", "--optimize-autoloader", "--no-interaction"],
        cwd=site.directory,
        env={
            "PATH": os.environ["PATH"],
            "COMPOSER_HOME": str(site.scratch / "composer"),
            "COMPOSER_ALLOW_SUPERUSER": "1",
            "COMPOSER_DISABLE_NETWORK": "1",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    site.give_to_worker()


def deploy_symfony(site: Site, environment: str = "prod") -> None:
    """The project fills the site's directory, so its `public` is the site's root."""
    shutil.copytree(_SOURCE, site.directory, dirs_exist_ok=True)
    site.write(
        "../.env",
        f"APP_ENV={environment}\nAPP_SECRET={secrets.token_hex(16)}\n"
        "APP_TITLE=Noticeboard\n",
    )
    composer_install(site)
    # As symfony/runtime's Composer plugin writes it.
    runtime = (
        _RUNTIME_TEMPLATE.read_text()
        .replace("%runtime_class%", r"'Symfony\Component\Runtime\SymfonyRuntime'")
        .replace("%runtime_options%", "['project_dir' => dirname(__DIR__)]")
    )
    site.write("../vendor/autoload_runtime.php", runtime)
