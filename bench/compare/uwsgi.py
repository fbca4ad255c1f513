"""The reference's nginx in front of Debian's uWSGI, with its PHP plugin.

The plugin embeds libphp as Velocity does, so it finds the same php.ini by itself.
"""

import shutil
from pathlib import Path

from tests.harness import IS_ROOT, Protocol
from tests.harness.nginx_fpm import Nginx

_PLUGIN = Path("/usr/lib/uwsgi/plugins/php_plugin.so")

# The location comes before that for php-fpm, and has the same buffers.
_DIRECTIVES = """
        server_name localhost;
        location ~ \\.php(?:/|$) {{
            include /etc/nginx/uwsgi_params;
            uwsgi_modifier1 14;
            uwsgi_buffer_size 64k;
            uwsgi_buffers 16 64k;
            uwsgi_pass unix:{socket};
        }}
"""


class NginxUwsgi(Nginx):
    def __init__(
        self,
        root: Path,
        workers: int,
        directives: str = "",
        protocol: Protocol | None = None,
    ) -> None:
        super().__init__(root, tuned=True, directives=directives, protocol=protocol)
        self._workers = workers

    def _start(self) -> None:
        socket = self.directory / "uwsgi/socket"
        socket.parent.mkdir()
        shutil.chown(socket.parent, self._user)  # It gives up root before it binds.
        owner = [f"--uid={self._user}", f"--gid={self._group}"]
        self._spawn(
            ["uwsgi-core", f"--plugin={_PLUGIN}", f"--php-docroot={self.root}"]
            + ["--master", f"--processes={self._workers}", "--die-on-term"]
            + [f"--socket={socket}", "--chmod-socket=666", "--listen=1024"]
            # Or it logs each request, and wakes every idle worker for it.
            + ["--disable-logging", "--thunder-lock"]
            + (owner if IS_ROOT else [])
        )
        self._directives += _DIRECTIVES.format(socket=socket)
        super()._start()
        self.wait_for_log(f"spawned uWSGI worker {self._workers} ")
