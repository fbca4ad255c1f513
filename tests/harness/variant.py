"""The ways to run the same tests, chosen by VELOCITY_TEST_VARIANT.

Run as a program, it prints a line for each variant but the default: its name, then its
folders. scripts/test runs what those lines say.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

_ANY_PROTOCOL = ("differential", "frameworks", "proxy", "push", "pusher")
_SERVING = (
    "commands",
    "deploys",
    "http",
    "limits",
    "php",
    "pool",
    "routing",
    "static_files",
    "users",
    *_ANY_PROTOCOL,
)


@dataclass(frozen=True)
class Variant:
    name: str
    # Every server starts from these; a test's own settings win.
    settings: Mapping[str, object] = field(default_factory=dict)
    # The folders of tests/e2e that it applies to.
    topics: tuple[str, ...] = _SERVING
    # Whether servers run warmup.php, unless a test names a warm-up of its own.
    warms_up: bool = False
    # What clients speak: a value of protocol.Protocol.
    protocol: str = "http"
    # Whether PHP loads all that extensions.py unpacks. Every test is then a slow one.
    has_all_extensions: bool = False


VARIANTS = [
    Variant("default"),
    Variant(
        "epoll", {"eventLoop": "epoll"}, (*_SERVING, "applications", "tls", "http2")
    ),
    Variant("rewind", warms_up=True),
    Variant("fork", {"forkPerRequest": True}, ("differential",), warms_up=True),
    Variant(
        "extensions",
        topics=("differential",),
        warms_up=True,
        has_all_extensions=True,
    ),
    Variant("https", topics=_ANY_PROTOCOL, protocol="https"),
    Variant("http2", topics=_ANY_PROTOCOL, protocol="http2"),
]


def current() -> Variant:
    name = os.environ.get("VELOCITY_TEST_VARIANT") or "default"
    for variant in VARIANTS:
        if variant.name == name:
            return variant
    known = ", ".join(variant.name for variant in VARIANTS)
    raise ValueError(f"VELOCITY_TEST_VARIANT is {name!r}; it may be one of: {known}")


if __name__ == "__main__":
    for other in VARIANTS[1:]:
        print(other.name, *(f"tests/e2e/{topic}" for topic in other.topics))
