"""Carries out the Containerfile without an engine, on a root that debootstrap makes.

The image is of this machine's release of Debian, so that this build's package fits it.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.e2e.packaging.machine import make_packages, output
from tests.harness import REPOSITORY

CONTAINERFILE = REPOSITORY / "packaging/container/Containerfile"

_BASE_IMAGE = "debian:${DEBIAN}-slim"
_SUITE = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "velocity"
_PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_STEP_SECONDS_MAX = 3600


def _run(*command: str | Path) -> None:
    subprocess.run(
        command, check=True, stdin=subprocess.DEVNULL, timeout=_STEP_SECONDS_MAX
    )


def _apt_sources() -> dict[str, str]:
    """Each suite of this release that this machine uses, with its mirror."""
    query = ["apt-get", "indextargets", "--format=$(CODENAME) $(REPO_URI)"]
    lines = output(*query, "Origin: Debian").splitlines()
    sources = dict(line.split() for line in lines if line.startswith(_SUITE))
    assert _SUITE in sources, f"apt knows no mirror of {_SUITE}; run apt-get update"
    return sources


def _base_root() -> Path:
    base = _CACHE / "container" / _SUITE
    if not base.exists():
        base.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=base.parent) as work:
            root, mirror = Path(work, "root"), _apt_sources()[_SUITE]
            # Its mounts must not outlive it, or the clean-up would descend into them.
            bootstrap = ["unshare", "--mount", "debootstrap", "--variant=minbase"]
            _run(*bootstrap, _SUITE, root, mirror)
            shutil.rmtree(root / "var/cache/apt")
            root.rename(base)
    return base


@dataclass
class Image:
    root: Path
    user: str = "0:0"
    workdir: str = "/"
    environment: list[str] = field(default_factory=lambda: [_PATH])
    entrypoint: list[str] = field(default_factory=list)
    volumes: list[str] = field(default_factory=list)
    port: int | None = None

    def path(self, inside: str) -> Path:
        return self.root / Path(self.workdir, inside).relative_to("/")

    def launcher(self, *options: str) -> list[str | Path]:
        """Runs what follows it as PID 1 in this image. The options are enter.py's."""
        return [
            *("unshare", "--mount", "--pid", "--ipc", "--kill-child"),
            *("/usr/bin/python3", "-I", Path(__file__).with_name("enter.py")),
            *(f"--user={self.user}", f"--workdir={self.workdir}"),
            *(f"--env={pair}" for pair in self.environment),
            *options,
            self.root,
        ]


def _fresh_stage(root: Path) -> Image:
    _run("cp", "--archive", _base_root(), root)
    sources = (f"deb {uri} {suite} main\n" for suite, uri in _apt_sources().items())
    (root / "etc/apt/sources.list").write_text("".join(sources))
    for name in ("etc/resolv.conf", "etc/hosts"):
        shutil.copyfile(Path("/", name), root / name)
    return Image(root)


def _copy(image: Image, words: list[str], stages: dict[str, Image]) -> None:
    *option, name, target = words
    if option:
        source = stages[option[0].removeprefix("--from=")].path(name)
    else:
        source = REPOSITORY / name
    if not source.is_dir():
        assert target.endswith("/"), f"copy {name} to a directory"
        image.path(target).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, image.path(target))
        return
    patterns = (REPOSITORY / ".dockerignore").read_text().split()
    ignored = {path for pattern in patterns for path in REPOSITORY.glob(pattern)}
    image.path(target).mkdir(parents=True, exist_ok=True)
    _run("cp", "--archive", *set(source.iterdir()) - ignored, image.path(target))


def _apply(image: Image, step: str, stages: dict[str, Image]) -> None:
    match step.split(maxsplit=1):
        case ["RUN", command]:
            _run(*image.launcher(), "/bin/sh", "-c", command)
        case ["COPY", words]:
            _copy(image, words.split(), stages)
        case ["WORKDIR", directory]:
            image.workdir = directory
            image.path(".").mkdir(parents=True, exist_ok=True)
        case ["ENV", pairs]:
            image.environment += pairs.split()
        case ["VOLUME", directory]:
            image.volumes.append(directory)
        case ["USER", user]:
            image.user = user
        case ["EXPOSE", port]:
            image.port = int(port)
        case ["ENTRYPOINT", words]:
            image.entrypoint = json.loads(words)
        case _:
            raise NotImplementedError(f"this test cannot carry out: {step}")


def _read_stages() -> dict[str, list[str]]:
    """Each stage's steps, by its name."""
    text = re.sub(r"(?m)^\s*#.*\n", "", CONTAINERFILE.read_text()).replace("\\\n", "")
    stages = {}
    for stage in re.split(r"(?m)^FROM ", text)[1:]:
        head, *steps = filter(None, stage.splitlines())
        base, _, name = head.partition(" AS ")
        assert base == _BASE_IMAGE, f"debootstrap cannot stand in for {base}"
        stages[name or "final"] = steps
    return stages


def build_image(directory: Path, compile_inside: bool) -> Image:
    """Unless `compile_inside`, this machine's build stands in for the build stage."""
    stages: dict[str, Image] = {}
    for name, steps in _read_stages().items():
        if name == "build" and not compile_inside:
            stages[name] = Image(directory / name)
            stages[name].path("/package").mkdir(parents=True)
            make_packages(stages[name].path("/package"))
            continue
        stages[name] = _fresh_stage(directory / name)
        for step in steps:
            print(step, flush=True)
            _apply(stages[name], step, stages)
    return stages["final"]
