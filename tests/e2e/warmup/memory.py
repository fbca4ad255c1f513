"""Reads a worker's memory from outside, and compares it with its snapshot."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.harness import wait_until

_PAGE = 4096
_SNAPSHOT = "/memfd:velocity-snapshot (deleted)"


@dataclass(frozen=True)
class Mapping:
    begin: int
    end: int
    permissions: str
    offset: int
    name: str


def mappings(pid: int) -> list[Mapping]:
    """All but the stack, which may grow."""
    found = []
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, permissions, offset, _, _, *name = line.split(maxsplit=5)
        begin, end = (int(address, 16) for address in span.split("-"))
        found.append(Mapping(begin, end, permissions, int(offset, 16), "".join(name)))
    return [each for each in found if each.name != "[stack]"]


def wait_until_rewound(pid: int) -> None:
    """Then it sleeps on its channel, or on nothing once it has idled."""
    wchan = Path(f"/proc/{pid}/wchan")
    waits = ("skb_wait_for_more_packets", "poll")
    wait_until(lambda: any(w in wchan.read_text() for w in waits), "the rewind")


def _wiped_on_fork(pid: int) -> set[int]:
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    found = re.findall(r"(?ms)^([0-9a-f]+)-.*?^VmFlags:(.*?)$", smaps)
    return {int(begin, 16) for begin, flags in found if "wf" in flags.split()}


def writable_outside_snapshot(pid: int) -> list[Mapping]:
    """But for the state of glibc's getrandom(), which must never be rewound."""
    wiped = _wiped_on_fork(pid)
    return [
        each
        for each in mappings(pid)
        if each.permissions.startswith("rw")
        and each.permissions.endswith("p")
        and each.name != _SNAPSHOT
        and each.begin not in wiped
    ]


def differences(pid: int) -> dict[int, int]:
    """By address, the 32-bit words that are not as in the snapshot."""
    held = [each for each in mappings(pid) if each.name == _SNAPSHOT]
    [pristine] = [each for each in held if "w" not in each.permissions]
    regions = [each for each in held if each is not pristine]
    assert sum(r.end - r.begin for r in regions) == pristine.end - pristine.begin
    found: dict[int, int] = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for region in regions:
            size = region.end - region.begin
            live = os.pread(memory.fileno(), size, region.begin)
            kept = os.pread(memory.fileno(), size, pristine.begin + region.offset)
            assert len(live) == len(kept) == size
            if live != kept:
                found |= _differing_words(region.begin, live, kept)
    return found


def _differing_words(address: int, live: bytes, kept: bytes) -> dict[int, int]:
    return {
        address + at: int.from_bytes(live[at : at + 4], sys.byteorder)
        for page in range(0, len(live), _PAGE)
        if live[page : page + _PAGE] != kept[page : page + _PAGE]
        for at in range(page, page + _PAGE, 4)
        if live[at : at + 4] != kept[at : at + 4]
    }
