"""The reference: Debian's nginx in front of Debian's php-fpm, sharing nothing."""

import contextlib
import json
import re
import socket
import ssl
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Template

from tests.harness import php, processes
from tests.harness.client import HOST
from tests.harness.protocol import Protocol
from tests.harness.server import Server
from tests.harness.site import IS_ROOT
from tests.harness.waiting import PATIENCE_SECONDS, wait_until

_TUNED = """
    sendfile on;
    tcp_nopush on;
    open_file_cache max=4096 inactive=60s;
    open_file_cache_valid 1s;
    fastcgi_buffer_size 64k;
    fastcgi_buffers 16 64k;
"""

_CACHE = """
    fastcgi_cache_path {directory}/cache keys_zone=pages:8m;
    fastcgi_cache pages;
    fastcgi_cache_key $scheme$host$request_uri;
    fastcgi_cache_lock on;
    add_header X-Cache $upstream_cache_status;
"""

# The versions, ciphers and groups that Velocity has, in its order.
_TLS = """
        listen {address} ssl http2 backlog=4096 {listen_options};
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_ciphers ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20;
        ssl_conf_command Ciphersuites {suites};
        ssl_ecdh_curve {groups};
        ssl_prefer_server_ciphers on;
"""
TLS_SUITES = (
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"
)
TLS_GROUPS = (
    "auto" if ssl.OPENSSL_VERSION_INFO >= (3, 5) else "X25519:P-256:P-384:P-521"
)


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """nginx cannot listen on port 0, but can share a port that is only reserved."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((HOST, 0))
        yield reservation.getsockname()[1]


class _NginxTemplate(Template):
    delimiter = "@"  # nginx has its own use for the dollar sign.


def is_nginx_before(major: int, minor: int) -> bool:
    said = subprocess.check_output(["/usr/sbin/nginx", "-v"], stderr=subprocess.STDOUT)
    return tuple(map(int, re.findall(rb"\d+", said)[:2])) < (major, minor)


class Nginx(Server):
    """nginx alone, routing as Velocity does. A subclass adds what runs PHP.

    `tuned` is for benchmarks. `directives` go into nginx's server block. `caches` turns
    on fastcgi_cache.
    """

    def __init__(
        self,
        root: Path,
        *,
        nginx_workers: int = 1,
        tuned: bool = False,
        caches: bool = False,
        environment: Mapping[str, str] | None = None,
        directives: str = "",
        protocol: Protocol | None = None,
    ) -> None:
        super().__init__(root, environment, protocol)
        self._nginx_workers = nginx_workers
        self._tuned = tuned
        self._caches = caches
        self._directives = directives
        self._user, self._group = root.owner(), root.group()

    def _start(self) -> None:
        with reserved_port() as self.port, reserved_port() as second_port:
            self.https_port = second_port if self.protocol.is_encrypted else None
            nginx_config = self.directory / "nginx.conf"
            nginx_config.write_text(self._nginx_config())
            self._spawn(["/usr/sbin/nginx", "-e", "stderr", "-c", nginx_config])
            self._wait_while_running(
                (self.directory / "nginx.pid").exists, "nginx to listen"
            )

    def _finish(self) -> None:
        for process in self._started:
            process.terminate()
        for process in self._started:
            process.wait(PATIENCE_SECONDS)
        wait_until(lambda: not self.pids, "nginx and PHP to end")

    def _nginx_config(self) -> str:
        template = Path(__file__).with_name("nginx.conf").read_text()
        listen_options = "reuseport" if self._tuned else ""
        tls = _TLS.format(
            address=f"{HOST}:{self.https_port}",
            listen_options=listen_options,
            certificate=self.certificate_path,
            key=self.key_path,
            suites=TLS_SUITES,
            groups=TLS_GROUPS,
        )
        return _NginxTemplate(template).substitute(
            user=f"user {self._user} {self._group};" if IS_ROOT else "",
            workers=self._nginx_workers,
            directory=self.directory,
            address=f"{HOST}:{self.port}",
            listen_options=listen_options,
            tls=tls if self.https_port else "",
            tuning=_TUNED if self._tuned else "",
            cache=_CACHE.format(directory=self.directory) if self._caches else "",
            root=self.root,
            directives=self._directives,
        )


class NginxFpm(Nginx):
    """As root, it runs PHP as the document root's owner.

    `php_values`, `php_admin_values` and `env` match Velocity's settings of those
    names. `environment` is the processes' own.
    """

    def __init__(
        self,
        root: Path,
        *,
        workers: int = 2,
        nginx_workers: int = 1,
        tuned: bool = False,
        caches: bool = False,
        php_ini: Path | None = None,
        php_values: Mapping[str, str] | None = None,
        php_admin_values: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        environment: Mapping[str, str] | None = None,
        directives: str = "",
        protocol: Protocol | None = None,
    ) -> None:
        super().__init__(
            root,
            nginx_workers=nginx_workers,
            tuned=tuned,
            caches=caches,
            environment=php.ini_scan_environment() | dict(environment or {}),
            directives=directives,
            protocol=protocol,
        )
        self._workers = workers
        self._php_ini = php_ini or php.ini_path()
        self._pool_values = {
            "php_value": php_values or {},
            "php_admin_value": php_admin_values or {},
            "env": env or {},
        }

    @property
    def fpm_socket(self) -> Path:
        return self.directory / "fpm.sock"

    def start_fpm(self) -> None:
        """Does not wait for it to listen."""
        fpm_config = self.directory / "fpm.conf"
        fpm_config.write_text(self._fpm_config())
        self._fpm = self._spawn(
            [f"/usr/sbin/php-fpm{php.series()}", "--nodaemonize", "--force-stderr"]
            + ["--allow-to-run-as-root", f"--fpm-config={fpm_config}"]
            + ["-c", str(self._php_ini)]
        )

    def stop_fpm(self) -> None:
        """nginx runs on."""
        self._fpm.terminate()
        self._fpm.wait(PATIENCE_SECONDS)
        wait_until(lambda: not processes.in_session(self._fpm.pid), "php-fpm to end")
        self._started.remove(self._fpm)

    def _start(self) -> None:
        self.start_fpm()
        super()._start()
        self.wait_for_log("ready to handle connections")

    def _fpm_config(self) -> str:
        lines = [
            "[global]",
            f"error_log = {self.log_path}",
            "[www]",
            f"listen = {self.fpm_socket}",
            "listen.mode = 0666",
            "listen.backlog = 4096",
            "pm = static",
            f"pm.max_children = {self._workers}",
            "clear_env = no",
        ]
        if IS_ROOT:
            lines += [f"user = {self._user}", f"group = {self._group}"]
        for kind, values in self._pool_values.items():
            for name, value in values.items():
                lines.append(
                    f"{kind}[{name}] = {json.dumps(value, ensure_ascii=False)}"
                )
        return "\n".join(lines) + "\n"
