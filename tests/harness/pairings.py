"""For tests that must pass on both event loops, with and without TLS."""

from dataclasses import dataclass
from typing import Any

import pytest

from tests.harness import variant
from tests.harness.protocol import Protocol
from tests.harness.velocity import IS_SANITIZED


@dataclass(frozen=True)
class Pairing:
    event_loop: object
    protocol: Protocol


def pairings() -> list[Any]:
    """As parameters: the variant's own, and in just one run three slow ones."""
    current = variant.current()
    own = Pairing(current.settings.get("eventLoop", "auto"), Protocol(current.protocol))
    marks: dict[Pairing, list[pytest.MarkDecorator]] = {own: []}
    if current.name == "default" and not IS_SANITIZED:
        for other in (
            Pairing("io_uring", Protocol.HTTPS),
            Pairing("epoll", Protocol.HTTP),
            Pairing("epoll", Protocol.HTTPS),
        ):
            marks[other] = [pytest.mark.full]
    return [
        pytest.param(one, marks=its, id=f"{one.event_loop}-{one.protocol.value}")
        for one, its in marks.items()
    ]
