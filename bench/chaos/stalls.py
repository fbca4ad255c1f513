"""Says where a request that is late is waiting, while it still waits."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tests.harness import processes

LATE_SECONDS = 10.0


@dataclass(frozen=True)
class _Socket:
    unsent_bytes: int
    unread_bytes: int
    inode: str  # "0" while no process has it.


def _find_socket(local_port: int, remote_port: int) -> _Socket | None:
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, local, remote, _, queues, *_, inode = line.split()[:10]
        if (int(local[-4:], 16), int(remote[-4:], 16)) == (local_port, remote_port):
            unsent, unread = (int(queue, 16) for queue in queues.split(":"))
            return _Socket(unsent, unread, inode)
    return None


def _describe_holder(socket: _Socket, instances: Iterable[int]) -> str:
    for pid in instances:
        try:
            if f"socket:[{socket.inode}]" in processes.descriptors(pid):
                return f"instance {pid}, which is {processes.status(pid)['State']}"
        except (OSError, KeyError):  # It has ended, or only root may look.
            continue
    return "an instance"


def locate(
    client_port: int, server_port: int, instances: Iterable[int], has_run: bool
) -> str:
    """`has_run` says whether the request's script has begun."""
    ours = _find_socket(client_port, server_port)
    theirs = _find_socket(server_port, client_port)
    if ours and ours.unread_bytes:
        return f"in the client, with {ours.unread_bytes} bytes unread"
    if theirs is None:
        return "in TCP: the server has no socket for it"
    if theirs.inode == "0":
        return "in the listener's queue: no instance has accepted it"
    holder = _describe_holder(theirs, instances)
    if theirs.unread_bytes:
        return f"in {holder} and has left {theirs.unread_bytes} bytes unread"
    if theirs.unsent_bytes:
        return f"in TCP, with {theirs.unsent_bytes} bytes from {holder}"
    script = "its script has begun" if has_run else "no script has begun for it"
    return f"in {holder} and has read it; {script}"
