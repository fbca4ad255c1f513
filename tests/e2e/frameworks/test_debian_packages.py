"""Debian's web applications, whose roots are full of links that lead out of them.

The packages are unpacked and not installed, and the server sees them laid over the
machine's directories. Delete ~/.cache/velocity/applications to get newer ones.
"""

import platform
import shutil
import subprocess
from dataclasses import dataclass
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
echo '<?php $conf["userewrite"] = 1;' >/etc/dokuwiki/local.php
"""
INSTALL_WIKI = f"""
mkdir -p /etc/mediawiki /var/cache/mediawiki
{php.cli()} /usr/share/mediawiki/maintenance/install.php --confpath /etc/mediawiki \\
  --dbtype sqlite --dbpath /var/lib/wiki --scriptpath '' --pass long-password Wiki ann
echo '$wgArticlePath = "/wiki/$1";' >>/etc/mediawiki/LocalSettings.php
edit="{php.cli()} /usr/share/mediawiki/maintenance/edit.php"
edit="$edit --conf /etc/mediawiki/LocalSettings.php"
echo About the framework | $edit .NET
echo About the settings | $edit Manual:LocalSettings.php
mkdir /var/lib/mediawiki/images/deleted
for file in a.txt a.php deleted/a.txt; do
  echo public >/var/lib/mediawiki/images/$file
done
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


@dataclass(frozen=True)
class Application:
    root: str
    set_up: str
    first_page: str
    words: str
    linked_asset: str
    # With its preset. A text is one that the page must have.
    answers: dict[str, int | str]


APPLICATIONS = {
    "mediawiki": Application(
        "/var/lib/mediawiki",
        INSTALL_WIKI,
        "/index.php/Main_Page",
        "MediaWiki has been installed",
        "/resources/assets/wiki.png",
        {
            "/wiki/Main_Page": "MediaWiki has been installed",
            "/wiki/.NET": "About the framework",
            "/wiki/Manual:LocalSettings.php": "About the settings",
            "/index.php?title=.NET&action=raw": "About the framework",
            "/api.php?action=query&meta=siteinfo&format=json": '"sitename":"Wiki"',
            "/rest.php/v1/page/.NET": "About the framework",
            "/images/a.txt": "public",
            "/images/missing.png": 404,
            "/skins/Vector/missing.css": 404,
            "/images/a.php": 403,
            "/images/deleted/a.txt": 403,
            "/LocalSettings.php": 403,
            "/includes/Setup.php": 403,
            "/languages/i18n/en.json": 403,
            "/maintenance/tables.sql": 403,
            "/vendor/autoload.php": 403,
        },
    ),
    "dokuwiki": Application(
        "/usr/share/dokuwiki",
        SET_UP,
        "/doku.php",
        "DokuWiki",
        "/lib/tpl/dokuwiki/images/logo.png",
        {
            "/": 'href="/start?do=recent"',
            "/wiki:syntax": "Formatting Syntax",
            "/.NET": "<title>net",
            "/manual:local.php": "<title>manual:local.php",
            "/_export/raw/wiki:syntax": "====== Formatting Syntax",
            "/_media/wiki:dokuwiki-128.png": 200,
            "/_detail/wiki:dokuwiki-128.png": "dokuwiki-128.png",
            "/lib/tpl/dokuwiki/missing.png": 404,
            "/VERSION": 403,
            "/bin/indexer.php": 403,
            "/inc/init.php": 403,
            "/vendor/autoload.php": 403,
        },
    ),
    "phpmyadmin": Application(
        "/usr/share/phpmyadmin",
        SET_UP,
        "/",
        "pma_username",
        "/js/vendor/jquery/jquery.min.js",
        {
            "/index.php?route=/server/databases": "pma_username",
            "/doc/html/": "phpMyAdmin",
            "/themes/missing.css": 404,
            "/config.sample.inc.php": 403,
            "/libraries/constants.php": 403,
            "/templates/header.twig": 403,
        },
    ),
    "roundcube": Application(
        "/var/lib/roundcube/public_html",
        SET_UP,
        "/",
        "rcmloginuser",
        "/program/js/jquery.min.js",
        {
            "/?_task=login": "rcmloginuser",
            "/favicon.ico": 200,
            "/skins/elastic/missing.css": 404,
            "/skins/elastic/meta.json": 403,
            "/plugins/jqueryui/jqueryui.php": 403,
            "/plugins/jqueryui/composer.json": 403,
        },
    ),
}


@pytest.fixture(params=APPLICATIONS)
def name(request):
    return request.param


@pytest.fixture
def launcher(name, unpacked, tmp_path):
    """Runs a command where the application is installed."""

    def after(script):
        script = f'{MOUNT}{script}exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, "sh", unpacked, tmp_path]

    if subprocess.run([*after(""), "true"]).returncode != 0:
        pytest.skip("this machine cannot mount an overlay")
    subprocess.run([*after(APPLICATIONS[name].set_up), "true"], check=True)
    return after("")


def visit_first_page(server, application):
    visitor = Browser(server)
    page = visitor.get(application.first_page)
    assert page.status == 200 and application.words in page.text
    sources = [application.linked_asset]
    sources += [
        each.get("src") for tag in ("script", "img") for each in page.elements(tag)
    ]
    sources += [
        each["href"]
        for each in page.elements("link")
        if each.get("rel") == "stylesheet"
    ]
    assets = [urljoin(page.url, each) for each in sources if each]
    statuses = {url: visitor.get(url).status for url in assets}
    assert statuses == dict.fromkeys(assets, 200)
    assert "403 for" not in server.log


def test_the_first_page_and_its_assets_need_no_preset(name, launcher):
    root = f"--root={APPLICATIONS[name].root}"
    with Velocity(
        None, root, launcher=launcher, expected_errors=["PHP Deprecated"]
    ) as server:
        visit_first_page(server, APPLICATIONS[name])
        assert f"--preset={name} " in server.log

    command = [*launcher, BUILD_DIR / "velocity", "check", root]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "will get 403" not in checked.stderr


def test_one_command_with_the_preset(name, launcher):
    application = APPLICATIONS[name]
    flags = [f"--root={application.root}", f"--preset={name}"]
    with Velocity(
        None, *flags, launcher=launcher, expected_errors=["PHP Deprecated"]
    ) as server:
        visit_first_page(server, application)
        for target, expected in application.answers.items():
            answer = server.get(target)
            if isinstance(expected, int):
                assert answer.status == expected, target
            else:
                assert answer.status == 200 and expected in answer.text, target
