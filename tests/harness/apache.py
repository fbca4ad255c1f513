"""Debian's Apache with AllowOverride All, the reference for .htaccess files."""

from pathlib import Path

from tests.harness import php
from tests.harness.client import HOST
from tests.harness.nginx_fpm import reserved_port
from tests.harness.protocol import Protocol
from tests.harness.server import Server
from tests.harness.site import IS_ROOT, WORKER_USER
from tests.harness.waiting import PATIENCE_SECONDS, wait_until

_DIRECTORY = Path("/usr/lib/apache2/modules")

# Most that Debian enables, three that applications ask for, and one for groups.
_MODULES = """
access_compat alias auth_basic authn_core authn_file authz_core authz_groupfile
authz_host authz_user autoindex deflate dir env expires filter headers mime negotiation
rewrite setenvif
""".split()

_CONFIG = """
{modules}
ServerName example.test:80
Listen {address}
ListenBacklog 4096
PidFile {directory}/apache.pid
DefaultRuntimeDir {directory}
ErrorLog {directory}/server.log
{user}
MaxKeepAliveRequests 0
TypesConfig /etc/mime.types
DocumentRoot {root}
DirectoryIndex index.php index.html
<Directory />
    AllowOverride None
</Directory>
<Directory {root}>
    Options FollowSymLinks
    AllowOverride All
    Require all granted
</Directory>
"""

_PHP = """
LoadModule php_module {library}
PHPIniDir {ini}
StartServers 1
MinSpareServers 1
<FilesMatch "\\.php$">
    SetHandler application/x-httpd-php
</FilesMatch>
"""

# A process whose threads are all busy closes its idle connections, under their clients.
_EVENT = """
ThreadLimit 128
ThreadsPerChild 128
MaxRequestWorkers 256
StartServers 2
MaxSpareThreads 256
"""


class Apache(Server):
    """With mod_php, or else with the event MPM, which is its fastest for files."""

    def __init__(self, root: Path, runs_php: bool = True) -> None:
        super().__init__(root, php.ini_scan_environment(), Protocol("http"))
        self._runs_php = runs_php

    @staticmethod
    def php_library() -> Path:
        return _DIRECTORY / f"libphp{php.series()}.so"

    def _start(self) -> None:
        config = self.directory / "apache.conf"
        with reserved_port() as self.port:
            config.write_text(self._config())
            command = ["/usr/sbin/apache2", "-DFOREGROUND", "-f", str(config)]
            self._process = self._spawn(command)
            self.wait_for_log("resuming normal operations")

    def _config(self) -> str:
        names = ["mpm_prefork" if self._runs_php else "mpm_event", *_MODULES]
        loads = (f"LoadModule {n}_module {_DIRECTORY}/mod_{n}.so" for n in names)
        owner = f"User #{WORKER_USER.pw_uid}\nGroup #{WORKER_USER.pw_gid}"
        config = _CONFIG.format(
            modules="\n".join(loads),
            address=f"{HOST}:{self.port}",
            directory=self.directory,
            user=owner if IS_ROOT else "",
            root=self.root,
        )
        if self._runs_php:
            config += _PHP.format(library=self.php_library(), ini=php.ini_path())
        else:
            config += _EVENT
        return config

    def _finish(self) -> None:
        self._process.terminate()
        self._process.wait(PATIENCE_SECONDS)
        wait_until(lambda: not self.pids, "Apache to end")
