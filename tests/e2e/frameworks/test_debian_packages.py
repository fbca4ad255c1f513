"""Debian's web applications, whose roots are full of links that lead out of them.

The packages are unpacked and not installed, and the server sees them laid over the
machine's directories. Delete ~/.cache/velocity/applications to get newer ones.
"""

import platform
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.e2e.frameworks.browser import Browser
from tests.harness import BUILD_DIR, IS_ROOT, Velocity, php

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not IS_ROOT, reason="only root can mount the packages"),
    pytest.mark.xdist_group("debian-packages"),
]

PACKAGES = [
    "mediawiki",
    "dokuwiki",
    "phpmyadmin",
    "roundcube-core",
    "roundcube-sqlite3",
]
MOUNT = """
set -e
for directory in etc usr/share var/lib var/log var/cache; do
  lower=$1/$directory upper=$2/upper/$directory work=$2/work/$directory
  mkdir -p "$lower" "$upper" "$work"
  mount -t overlay overlay "/$directory" \
    -o "lowerdir=$lower:/$directory,upperdir=$upper,workdir=$work"
done
shift 2
"""
# What the packages' own scripts and their users would do, as far as a page needs it.
SET_UP = """
chown -R www-data /var/lib/phpmyadmin/tmp /var/lib/roundcube/temp /var/log/roundcube
cat >/etc/roundcube/config.inc.php <<'END'
<?php $config = ['db_dsnw' => 'sqlite:////var/lib/roundcube/temp/db'];
$config['plugins'] = ['jqueryui'];
END
"""
INSTALL_WIKI = f"""
mkdir -p /etc/mediawiki /var/cache/mediawiki
{php.cli()} /usr/share/mediawiki/maintenance/install.php --confpath /etc/mediawiki \\
  --dbtype sqlite --dbpath /var/lib/wiki --scriptpath '' --pass long-password Wiki ann
chown -R www-data /var/lib/wiki /var/cache/mediawiki /var/lib/mediawiki/cache
"""


def unpack(directory):
    simulate = "apt-get install --simulate --no-install-recommends --no-upgrade"
    plan = subprocess.check_output([*simulate.split(), *PACKAGES], text=True)
    # The rest would be programs and PHP's extensions, which the machine has.
    lacking = [
        line.split()[1]
        for line in plan.splitlines()
        if line.startswith("Inst ") and "[all]" in line
    ]
    download = "apt-get download -qq -oAPT::Sandbox::User=root"
    subprocess.run(
        [*download.split(), *{*lacking, *PACKAGES}], cwd=directory, check=True
    )
    # As under dpkg, a library's directory wins over an application's link of its name.
    extract = 'dpkg-deb --fsys-tarfile "$1" | tar -x --skip-old-files && rm "$1"'
    packages = directory.glob("*.deb")
    for package in sorted(packages, key=lambda p: p.name.split("_")[0] in PACKAGES):
        subprocess.run(["sh", "-c", extract, "sh", package], cwd=directory, check=True)


@pytest.fixture(scope="module")
def unpacked():
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    cache = Path.home() / ".cache/velocity/applications" / suite
    if not cache.exists():
        partial = cache.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        unpack(partial)
        partial.rename(cache)
    return cache


@pytest.mark.parametrize(
    "root, target, words, linked_asset",
    [
        (
            "/var/lib/mediawiki",
            "/index.php/Main_Page",
            "MediaWiki has been installed",
            "/resources/assets/wiki.png",
        ),
        (
            "/usr/share/dokuwiki",
            "/doku.php",
            "DokuWiki",
            "/lib/tpl/dokuwiki/images/logo.png",
        ),
        (
            "/usr/share/phpmyadmin",
            "/",
            "pma_username",
            "/js/vendor/jquery/jquery.min.js",
        ),
        (
            "/var/lib/roundcube/public_html",
            "/",
            "rcmloginuser",
            "/program/js/jquery.min.js",
        ),
    ],
    ids=["mediawiki", "dokuwiki", "phpmyadmin", "roundcube"],
)
def test_the_first_page_and_its_assets(
    unpacked, tmp_path, root, target, words, linked_asset
):
    def after(script):
        script = f'{MOUNT}{script}exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, "sh", unpacked, tmp_path]

    launcher = after("")
    if subprocess.run([*launcher, "true"]).returncode != 0:
        pytest.skip("this machine cannot mount an overlay")
    set_up = after(INSTALL_WIKI if "mediawiki" in root else SET_UP)
    subprocess.run([*set_up, "true"], check=True)
    flags = [f"--root={root}"]
    with Velocity(
        None, *flags, launcher=launcher, expected_errors=["PHP Deprecated"]
    ) as server:
        visitor = Browser(server)
        page = visitor.get(target)
        assert page.status == 200 and words in page.text
        sources = [
            each.get("src") for tag in ("script", "img") for each in page.elements(tag)
        ]
        sources += [
            each["href"]
            for each in page.elements("link")
            if each.get("rel") == "stylesheet"
        ]
        assets = [urljoin(page.url, each) for each in [linked_asset, *sources] if each]
        statuses = {url: visitor.get(url).status for url in assets}
        assert statuses == dict.fromkeys(assets, 200)
        assert "403 for" not in server.log

    command = [*launcher, BUILD_DIR / "velocity", "check", *flags]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "will get 403" not in checked.stderr
