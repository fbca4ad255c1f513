"""Runs clang-tidy on the given C++ files: like the build, one unit a directory."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# It takes half the time of Debian 12's default, whose checks walk the library headers.
CLANG_TIDY = "clang-tidy-22"

Flags = tuple[str, ...]


def flags_by_source() -> dict[Path, Flags]:
    found = {}
    for entry in json.loads((REPOSITORY / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        members = re.findall(r'#include "(/.+\.cpp)"', Path(entry["file"]).read_text())
        for source in members or [entry["file"]]:
            found[Path(source).resolve()] = tuple(words[1 : words.index("-o")])
    return found


def flags_for(file: Path, flags: dict[Path, Flags]) -> Flags | None:
    """A header takes those of the nearest source that is not a program's main.cpp."""
    if file.suffix != ".h":
        return flags.get(file)
    sources = (source for source in flags if source.name != "main.cpp")
    return flags[max(sources, key=lambda s: len(os.path.commonpath([s, file])))]


def findings(files: list[Path], flags: Flags) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        unit.flush()
        config = f"--config-file={REPOSITORY / '.clang-tidy'}"
        # Warnings are the compiler's business, and GCC has some that Clang lacks.
        command = [CLANG_TIDY, "--quiet", config, unit.name, "--", *flags, "-w"]
        run = subprocess.run(command, capture_output=True, text=True)
    return (run.stdout or run.stderr) if run.returncode else ""


def main(names: list[str]) -> int:
    known = flags_by_source()
    clean = True
    units = defaultdict(list)
    for file in sorted({Path(name).resolve() for name in names}):
        if flags := flags_for(file, known):
            units[file.parent, flags].append(file)
        else:
            print(f"{file}: no CMake target builds this file")
            clean = False

    largest_first = sorted(units, key=lambda unit: len(units[unit]), reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(lambda u: findings(units[u], u[1]), largest_first):
            print(text, end="", flush=True)
            clean = clean and not text
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
