"""An upstream that the test plays by hand."""

import socket

from tests.harness import Wire, request_bytes
from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS

UPGRADE = {"Connection": "keep-alive, Upgrade", "Upgrade": "websocket"}
SWITCHING = (
    b"HTTP/1.1 101 Switching Protocols\r\n"
    b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
)
OK = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok"


class Accepted(Wire):
    def __init__(self, accepted):
        accepted.settimeout(PATIENCE_SECONDS)
        self.socket = self._stream = accepted
        self.tls = None
        self._unread = bytearray()
        self.head = self.read_until(b"\r\n\r\n")


class Upstream:
    """Serves the paths below /up/ of a server that has its `settings`."""

    def __init__(self):
        self._listener = socket.create_server((HOST, 0))
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
        self._listener.settimeout(PATIENCE_SECONDS)
        self._accepted = []
        url = f"http://{HOST}:{self._listener.getsockname()[1]}"
        self.settings = {"rules": [{"path": "^/up/", "proxy": url}]}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self._listener.close()

    def accept(self):
        self._accepted.append(Accepted(self._listener.accept()[0]))
        return self._accepted[-1]

    def hang_up(self):
        while self._accepted:
            self._accepted.pop().close()

    def tunnel(self, server, early=b""):
        """The client's end and the upstream's. `early` follows the client's head."""
        client = server.wire(receive_buffer_bytes=64 << 10)
        client.send(request_bytes("/up/", headers=UPGRADE) + early)
        far = self.accept()
        far.send(SWITCHING)
        head = client.read_head()
        assert (head.status, head.header("Connection")) == (101, "Upgrade")
        return client, far


def fill(wire, most=256 << 20):
    """Sends until nothing more is taken, and returns how much that was."""
    sent = 0
    wire.socket.settimeout(0.3)
    try:
        while sent < most:
            sent += wire.socket.send(bytes(1 << 18))
        raise AssertionError("the server took everything")
    except TimeoutError:
        return sent
    finally:
        wire.socket.settimeout(PATIENCE_SECONDS)
