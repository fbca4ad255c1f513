"""Whose memory is measured. To add a case, add it to CASES."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bench.compare.cases import GREETING, LARAVEL, laravel, small_files
from tests.harness import Site


@dataclass(frozen=True)
class Case:
    name: str
    # Fills the site, and keeps what it needs running while it is served.
    deploy: Callable[[Site], contextlib.AbstractContextManager[object]]
    path: str
    script: str  # The file that answers `path`.
    # A worker's PSS over a php-fpm child's must be at most this.
    target_ratio: float = 1.0
    workers: int = 200
    growth_requests: int = 100_000
    # Velocity's, named as in tests.harness.Velocity.
    settings: Mapping[str, object] = field(default_factory=dict)


CASES = [Case("php", small_files, "/hello.php", "/hello.php")]
# Judged by its private memory, since the warm state is shared.
WARM_CASES = [Case("laravel", laravel, GREETING, "/index.php", settings=LARAVEL)]
