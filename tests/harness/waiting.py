"""Waiting on a condition, never on the clock."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Far beyond any healthy wait, even on a loaded machine under the sanitizers.
PATIENCE_SECONDS = 20.0


def wait_until(
    condition: Callable[[], T | None], what: str, timeout: float = PATIENCE_SECONDS
) -> T:
    """Returns the condition's first true value. `what` follows "waiting for"."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {timeout} s of waiting for {what}")
        time.sleep(0.005)
    return value
