"""Debian's WordPress, set up to send no request or mail and to run no cron."""

import contextlib
import secrets
import shutil
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass

from tests.harness.mariadb import running_mariadb
from tests.harness.server import Server
from tests.harness.site import Site

_PACKAGE = "/usr/share/wordpress"

# The site's address follows the Host header, so one copy can be served on two ports.
_CONFIG = """
define('DB_HOST', 'localhost:{database.socket}');
define('DB_NAME', '{database.name}');
define('DB_USER', '{database.user}');
define('DB_PASSWORD', '{database.password}');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', $_SERVER['REQUEST_SCHEME'] . '://' . $_SERVER['HTTP_HOST']);
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""

# WP_HTTP_BLOCK_EXTERNAL lets requests to localhost through, and the installer mails.
# Update checks go too, because each logs a warning when its request fails.
_OFFLINE_PLUGIN = """
add_filter('pre_http_request', fn () => new WP_Error('offline', 'No requests here.'));
add_filter('pre_wp_mail', '__return_true');
foreach (['core', 'plugins', 'themes'] as $part) {
    remove_action('admin_init', "_maybe_update_$part");
}
"""


@dataclass(frozen=True)
class Account:
    name: str
    password: str


@contextlib.contextmanager
def deployed_wordpress(site: Site) -> Iterator[None]:
    """Puts WordPress in the site's root, with an empty database of its own."""
    # Debian's links to shared libraries become files, as in WordPress's own archive.
    unwanted = shutil.ignore_patterns(".htaccess")
    shutil.copytree(_PACKAGE, site.root, ignore=unwanted, dirs_exist_ok=True)
    site.php("wp-content/mu-plugins/offline.php", _OFFLINE_PLUGIN)
    site.give_to_worker()
    with running_mariadb(site.directory / "mariadb") as mariadb:
        site.php("wp-config.php", _CONFIG.format(database=mariadb.create_database()))
        yield


def install_wordpress(server: Server) -> Account:
    """Submits the installer's form, and returns the administrator."""
    administrator = Account("admin", secrets.token_hex(16))
    form = {
        "weblog_title": "A test site",
        "user_name": administrator.name,
        "admin_password": administrator.password,
        "admin_password2": administrator.password,
        "admin_email": "admin@example.test",
    }
    answer = server.post(
        "/wp-admin/install.php?step=2",
        urllib.parse.urlencode(form),
        {"Content-Type": "application/x-www-form-urlencoded"},
    )
    assert "<h1>Success!</h1>" in answer.text, answer.text
    return administrator
