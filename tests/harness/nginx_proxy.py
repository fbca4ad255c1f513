"""The reference for the reverse proxy: nginx's proxy_pass, with keep-alive."""

from pathlib import Path

from tests.harness.nginx_fpm import Nginx

_UPSTREAM = """
    upstream service {{
        server {address};
        keepalive 256;
        keepalive_requests 100000000;
    }}
"""

# The fields that Velocity sends, and buffers as large as its own.
_LOCATION = """
        location ^~ /up/ {
            proxy_pass http://service;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
            proxy_set_header X-Forwarded-Host $http_host;
            proxy_set_header X-Forwarded-Port $server_port;
            proxy_set_header X-Forwarded-Proto $scheme;
            proxy_set_header X-Real-IP $remote_addr;
            proxy_buffer_size 64k;
            proxy_buffers 16 64k;
        }
"""


class NginxProxy(Nginx):
    """Sends /up/ to `address`, which is "HOST:PORT" or "unix:PATH"."""

    def __init__(self, root: Path, address: str, tuned: bool = False) -> None:
        super().__init__(root, tuned=tuned, directives=_LOCATION)
        self._address = address

    def _nginx_config(self) -> str:
        before, server, after = super()._nginx_config().partition("    server {")
        return before + _UPSTREAM.format(address=self._address) + server + after
