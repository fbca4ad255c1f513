"""What is compared. To add a case, add it to CASES."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from tests.harness import NginxFpm, Site
from tests.harness.wordpress import deployed_wordpress, install_wordpress


@dataclass(frozen=True)
class Case:
    name: str
    # Fills the site, and keeps what it needs running while both servers serve it.
    deploy: Callable[[Site], contextlib.AbstractContextManager[object]]
    path: str
    # Velocity's requests a second over the reference's must be at least this.
    target_ratio: float
    workers: int = 4
    connections: int = 64
    # Velocity's, named as in tests.harness.Velocity.
    settings: Mapping[str, object] = field(default_factory=dict)


@contextlib.contextmanager
def small_files(site: Site) -> Iterator[None]:
    site.php("hello.php", 'echo "Hello, world\\n";')
    site.write("site.css", "p { margin: 0 }\n" * (13 * 1024 // 16))
    yield


@contextlib.contextmanager
def wordpress(site: Site) -> Iterator[None]:
    with deployed_wordpress(site):
        with NginxFpm(site.root) as installer:
            install_wordpress(installer)
        yield


CASES = [
    Case("php", small_files, "/hello.php", target_ratio=2.5),
    Case("static", small_files, "/site.css", target_ratio=1.0),
    Case("wordpress", wordpress, "/", target_ratio=1.0),
]
