"""A server whose hosts each have a root, and so are applications."""

import subprocess
from collections.abc import Mapping, Sequence

from bench.compare.cases import age_files
from bench.load import BenchmarkError
from tests.harness import BUILD_DIR, Response, Server, Site, Velocity
from tests.harness.velocity import DEFAULT

Hosts = dict[str, dict[str, object]]

# It counts from the server's working directory.
_PID_FLAG = "--pid=velocity.pid"


def make_hosts(site: Site, count: int, **keys: object) -> Hosts:
    """Each root lies in the site's directory under its host's name."""
    names = [f"site{number}.test" for number in range(count)]
    for name in names:
        site.php(f"../{name}/index.php", 'echo "Hello, world\\n";')
    age_files(site)
    return {name: {"root": site.directory / name, **keys} for name in names}


def make_server(
    hosts: Hosts,
    settings: Mapping[str, object] | None = None,
    launcher: Sequence[str] = (),
) -> Velocity:
    return Velocity(
        None,
        _PID_FLAG,
        settings={"hosts": hosts, "workers": DEFAULT, **(settings or {})},
        launcher=launcher,
    )


def fetch(server: Server, host: str, target: str = "/index.php") -> Response:
    response = server.get(target, {"Host": host})
    if response.status != 200:
        raise BenchmarkError(f"{host}{target} answered {response.status}")
    return response


def reload(server: Velocity, *flags: str) -> None:
    """Returns once the new code serves."""
    command = [str(BUILD_DIR / "velocity"), "reload", _PID_FLAG, *flags]
    done = subprocess.run(
        command,
        cwd=server.directory,
        env=dict[str, str](),
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise BenchmarkError(f"a reload failed: {done.stderr.strip()}")
