"""Ports for programs that must be told one."""

import contextlib
import socket
from collections.abc import Iterator

from tests.harness.client import HOST


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """No other test gets it meanwhile, but a server with SO_REUSEADDR can listen."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


def accepts(port: int, address: str = HOST) -> bool:
    try:
        socket.create_connection((address, port)).close()
    except ConnectionRefusedError:
        return False
    return True
