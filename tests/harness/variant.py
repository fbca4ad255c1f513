"""The ways to run the same tests, chosen by VELOCITY_TEST_VARIANT."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Variant:
    name: str
    # Every server starts from these; a test's own settings win.
    settings: Mapping[str, object] = field(default_factory=dict)


VARIANTS = [Variant("default")]


def current() -> Variant:
    name = os.environ.get("VELOCITY_TEST_VARIANT") or "default"
    for variant in VARIANTS:
        if variant.name == name:
            return variant
    known = ", ".join(variant.name for variant in VARIANTS)
    raise ValueError(f"VELOCITY_TEST_VARIANT is {name!r}; it may be one of: {known}")
