"""bench/run leads to every benchmark."""

import subprocess

import pytest

from tests.harness import REPOSITORY

NAMES = sorted(
    path.parent.name.replace("_", "-") for path in REPOSITORY.glob("bench/*/command.py")
)


def run(*words):
    command = [REPOSITORY / "bench/run", *words]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_is_listed_and_has_help_of_its_own(name):
    assert f"\n  {name} " in run("--help").stdout
    assert run(name, "--help").stdout.startswith(f"usage: bench/run {name} ")


def test_an_unknown_benchmark_is_refused():
    refused = run("speed")

    assert refused.returncode == 2
    assert "invalid choice: 'speed'" in refused.stderr
