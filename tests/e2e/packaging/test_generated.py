"""The manual page and the completions, in the programs that read them."""

import os
import pty
import re
import select
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.harness import BUILD_DIR, wait_until

_SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        f". /usr/share/bash-completion/bash_completion; . {BUILD_DIR}/velocity.bash",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        "fpath=(~ $fpath); autoload compinit; compinit -u -D",
    ),
}


def velocity(flag: str) -> str:
    return subprocess.check_output([BUILD_DIR / "velocity", flag], text=True)


@pytest.fixture(params=_SHELLS)
def complete(
    request: pytest.FixtureRequest, tmp_path: Path
) -> Iterator[Callable[[str], str]]:
    """Types arguments and a tab at a prompt, and returns what the command then gets."""
    command, setup = _SHELLS[request.param]
    (tmp_path / "_velocity").symlink_to(BUILD_DIR / "velocity.zsh")
    (tmp_path / "site").mkdir()
    (tmp_path / "site.json").touch()
    (tmp_path / "worker.php").touch()
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "vt100"},
    )

    def type_in(keys: str) -> str:
        os.write(ours, keys.encode() + b"\n")
        screen = bytearray()

        def answer() -> re.Match[bytes] | None:
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return re.search(rb"<<(.*)>>.*PROMPT", bytes(screen), re.DOTALL)

        return wait_until(answer, f"the shell to answer {keys!r}")[1].decode()

    try:
        report = r"velocity() { printf '\074\074%s\076\076\n' " + '"$*"; }'
        type_in(f"{setup}; {report}; PS1=PRO''MPT; velocity")
        yield lambda arguments: type_in(f"velocity {arguments}\t")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


def test_a_tab_completes_commands_flags_and_values(complete):
    assert complete("doc") == "doctor"
    assert complete("cache:c") == "cache:clear"
    assert complete("check --allow-r") == "check --allow-root-workers"
    assert complete("--preset=lar") == "--preset=laravel"
    assert complete("--event-loop ep") == "--event-loop epoll"
    assert complete("--root=si").rstrip("/") == "--root=site"
    assert complete("--config=site.") == "--config=site.json"
    assert complete("supervise wor") == "supervise worker.php"


def test_the_manual_renders_cleanly_and_lacks_nothing():
    shown = subprocess.run(
        ["man", "--warnings", "--local-file", BUILD_DIR / "velocity.1"],
        env={"PATH": os.environ["PATH"], "MANWIDTH": "80", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        check=True,
    )
    usage = velocity("--help")
    commands = re.findall(r"^  (\w\S+)", usage, re.MULTILINE)
    flags = re.findall(r"--\w[\w-]+", usage)
    keys = re.findall(r"^\| `W?(\S+)` \|", velocity("--help-settings"), re.MULTILINE)

    assert shown.stderr == ""
    assert commands and flags and keys
    assert [name for name in commands + flags + keys if name not in shown.stdout] == []


def test_an_unknown_kind_is_refused():
    command = [BUILD_DIR / "velocity", "--generate=fish"]
    refused = subprocess.run(command, capture_output=True, text=True)

    assert refused.returncode == 2
    assert 'takes man, bash or zsh, not "fish"' in refused.stderr
