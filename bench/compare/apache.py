"""Debian's Apache with mod_php, which needs the prefork MPM."""

import shutil
from pathlib import Path

from tests.harness import IS_ROOT, Protocol, Server, php, wait_until
from tests.harness.client import HOST
from tests.harness.nginx_fpm import TLS_GROUPS, TLS_SUITES, reserved_port
from tests.harness.waiting import PATIENCE_SECONDS

_MODULES = Path("/usr/lib/apache2/modules")

# A process serves one connection at a time, so with keep-alive the other clients wait
# for their turn. That ruins Apache's latency, but gives it its best rate.
_CONFIG = """
LoadModule mpm_prefork_module {modules}/mod_mpm_prefork.so
LoadModule authz_core_module {modules}/mod_authz_core.so
LoadModule dir_module {modules}/mod_dir.so
LoadModule mime_module {modules}/mod_mime.so
LoadModule php_module {modules}/libphp{php_series}.so
PHPIniDir {php_ini}

ServerName localhost
Listen {address}
ListenBacklog 4096
PidFile {directory}/apache.pid
DefaultRuntimeDir {directory}
ErrorLog {directory}/server.log
{user}

KeepAlive On
MaxKeepAliveRequests 1000
StartServers {workers}
MinSpareServers {workers}
MaxSpareServers {workers}
MaxRequestWorkers {workers}
MaxConnectionsPerChild 0

TypesConfig /etc/mime.types
EnableSendfile On
DocumentRoot {root}
<Directory />
    AllowOverride None
    DirectoryIndex index.php
    FallbackResource /index.php
</Directory>
<FilesMatch "\\.php$">
    SetHandler application/x-httpd-php
</FilesMatch>
"""

_CACHE = """
LoadModule cache_module {modules}/mod_cache.so
LoadModule cache_disk_module {modules}/mod_cache_disk.so
CacheRoot {directory}/cache
CacheEnable disk /
CacheHeader On
"""

_TLS = """
LoadModule ssl_module {modules}/mod_ssl.so
Listen {tls_address}
<VirtualHost {tls_address}>
    SSLEngine On
    SSLCertificateFile {certificate}
    SSLCertificateKeyFile {key}
    SSLCipherSuite TLSv1.3 {suites}
    SSLOpenSSLConfCmd Groups {groups}
    SSLHonorCipherOrder On
</VirtualHost>
"""


class ApacheModPhp(Server):
    def __init__(
        self, root: Path, workers: int, caches: bool, protocol: Protocol
    ) -> None:
        super().__init__(root, php.ini_scan_environment(), protocol)
        self._workers = workers
        self._caches = caches

    def _start(self) -> None:
        config, cache = self.directory / "apache.conf", self.directory / "cache"
        cache.mkdir()
        shutil.chown(cache, self.root.owner())
        with reserved_port() as self.port, reserved_port() as second_port:
            self.https_port = second_port if self.protocol.is_encrypted else None
            config.write_text(self._config())
            command = ["/usr/sbin/apache2", "-DFOREGROUND", "-f", str(config)]
            self._process = self._spawn(command)
            self.wait_for_log("resuming normal operations")

    def _config(self) -> str:
        template = _CONFIG + (_CACHE if self._caches else "")
        template += _TLS if self.https_port else ""
        owner = f"User {self.root.owner()}\nGroup {self.root.group()}"
        return template.format(
            modules=_MODULES,
            php_series=php.series(),
            php_ini=php.ini_path(),
            address=f"{HOST}:{self.port}",
            directory=self.directory,
            user=owner if IS_ROOT else "",
            workers=self._workers,
            root=self.root,
            tls_address=f"{HOST}:{self.https_port}",
            certificate=self.certificate_path,
            key=self.key_path,
            suites=TLS_SUITES,
            groups="DEFAULT" if TLS_GROUPS == "auto" else TLS_GROUPS,
        )

    def _finish(self) -> None:
        self._process.terminate()
        self._process.wait(PATIENCE_SECONDS)
        wait_until(lambda: not self.pids, "Apache to end")
