"""What /proc says about processes. A process may end at any moment."""

import os
import time
from collections.abc import Sequence
from pathlib import Path


def _read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on; none when it is gone."""
    return _read(pid, "stat").rpartition(")")[2].split()


def status(pid: int) -> dict[str, str]:
    lines = (line.partition(":") for line in _read(pid, "status").splitlines())
    return {name: value.strip() for name, _, value in lines}


def exists(pid: int) -> bool:
    """True for a zombie too."""
    return bool(_stat(pid))


def _living(field: int, value: int) -> list[int]:
    pids = sorted(int(name) for name in os.listdir("/proc") if name.isdigit())
    stats = ((pid, _stat(pid)) for pid in pids)
    return [
        pid for pid, s in stats if s and s[0] not in "ZX" and s[field] == f"{value}"
    ]


def children(pid: int) -> list[int]:
    return _living(1, pid)


def in_session(leader: int) -> list[int]:
    return _living(3, leader)


def name(pid: int) -> str:
    """The executable's name. Unlike /proc/PID/exe, anyone may read it."""
    return _read(pid, "comm").strip()


def start_ticks(pid: int) -> int:
    return int((_stat(pid)[19:] or ["0"])[0])


def descriptors(pid: int) -> list[str]:
    """What each descriptor leads to. For a process that is not dumpable, needs root."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            targets.append(os.readlink(link))
        except FileNotFoundError:
            continue
    return targets


def descriptor_count(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def anonymous_kb(pid: int) -> int:
    return int(status(pid)["RssAnon"].split()[0])


def memory_kb(pid: int) -> dict[str, int]:
    """Exact figures, such as "Pss"; none when it is gone."""
    lines = (line.split() for line in _read(pid, "smaps_rollup").splitlines()[1:])
    return {words[0].rstrip(":"): int(words[1]) for words in lines}


def _own_cpu_seconds(pid: int) -> float:
    # The clock that clock_getcpuclockid(3) names. /proc rounds down to 10 ms ticks,
    # which would lose most of the time of a large, lightly used pool.
    try:
        return time.clock_gettime((~pid << 3) | 2)
    except OSError:
        return 0


def cpu_seconds(pids: Sequence[int]) -> float:
    """User and system time, with that of the children that they have reaped."""
    reaped_ticks = sum(int(field) for pid in pids for field in _stat(pid)[13:15])
    return sum(map(_own_cpu_seconds, pids)) + reaped_ticks / os.sysconf("SC_CLK_TCK")
