"""Which folder can include which, by the compiler's real command lines."""

import graphlib
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.e2e.layering.folders import folders, sources
from tests.harness import BUILD_DIR, REPOSITORY


@pytest.fixture(scope="module")
def compilers() -> dict[str, list[str]]:
    """For each folder that is a target, its command without input and output."""
    commands = {}
    for entry in json.loads((BUILD_DIR / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        end = words.index("-o")
        commands[re.findall(r"CMakeFiles/(.+?)\.dir/", words[end + 1])[0]] = words[:end]
    targets = {folder: "velocity_" + folder.replace("/", "_") for folder in folders()}
    return {folder: commands[t] for folder, t in targets.items() if t in commands}


def headers(folder: str) -> list[str]:
    return [f"{folder}/{path.name}" for path in (REPOSITORY / folder).glob("*.h")]


@pytest.fixture(scope="module")
def may_include(compilers) -> dict[str, set[str]]:
    """For each folder, the others that have a header on its include path."""
    includable = {folder: headers(folder) for folder in folders()}
    relation = {}
    for folder, command in compilers.items():
        path = re.findall(r"\0-(?:I|isystem|iquote)\0?([^\0]+)", "\0".join(command))
        relation[folder] = {
            other
            for other, names in includable.items()
            if other != folder and any(Path(d, names[0]).exists() for d in path)
        }
    return relation


def preprocess(command: list[str], source: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*command, "-E", "-P", "-xc++", "-"],
        cwd=BUILD_DIR,
        input=source,
        capture_output=True,
        text=True,
    )


def test_each_folder_is_a_target(compilers):
    assert [folder for folder in folders() if folder not in compilers] == []


def test_no_folders_may_include_each_other_in_a_cycle(may_include):
    order = list(graphlib.TopologicalSorter(may_include).static_order())

    assert order[0] == "core/base"


def test_the_preprocessor_finds_those_headers_and_no_others(compilers, may_include):
    probe = "".join(
        f'#if __has_include("{header}")\n"{header}"\n#endif\n'
        for folder in folders()
        for header in headers(folder)
    )
    for folder, command in compilers.items():
        done = preprocess(command, probe)
        allowed = {h for each in (folder, *may_include[folder]) for h in headers(each)}
        assert set(shlex.split(done.stdout)) == allowed, f"{folder}: {done.stderr}"


def test_a_wrong_way_include_is_an_error(compilers):
    header = headers("core/http")[0]
    done = preprocess(compilers["core/base"], f'#include "{header}"\n')

    assert done.returncode != 0 and header in done.stderr


def test_no_source_reaches_around_the_include_path():
    around = re.compile(r'^\s*#\s*include\s*["<](?:/|[^">\n]*\.\./).*', re.M)
    found = {path: around.findall(path.read_text()) for path in sources()}

    assert {path: lines for path, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    "part, forbidden",
    [
        ("instances/supervisor", "instances/server"),
        ("instances/supervisor", "core/codec"),
        ("instances/shared", "instances/server"),
        ("instances/shared", "core/codec"),
        ("instances/server", "instances/supervisor"),
    ],
)
def test_what_root_runs_is_apart_from_what_reads_clients(may_include, part, forbidden):
    users = [folder for folder in may_include if Path(folder).is_relative_to(part)]
    used = {folder for folder in folders() if Path(folder).is_relative_to(forbidden)}
    assert users and used

    assert [folder for folder in users if may_include[folder] & used] == []
