"""Runs clang-tidy on the given C++ files, a directory at a time.

Nearly all of clang-tidy's time goes on library headers, so it reads the sources of a
directory as one unit. Where their file-local names clash, it splits the unit in two.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

Flags = tuple[str, ...]


def flags_by_source() -> dict[Path, Flags]:
    commands = json.loads((REPOSITORY / "build/compile_commands.json").read_text())
    found = {}
    for entry in commands:
        words = shlex.split(entry["command"])
        found[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return found


def sources_for(file: Path, sources: set[Path]) -> set[Path]:
    """A header is checked through the sources that include it."""
    if file.suffix != ".h":
        return {file}
    if file.with_suffix(".cpp") in sources:
        return {file.with_suffix(".cpp")}
    include = f'{file.name}"'
    users = sorted(source for source in sources if include in source.read_text())
    return set(users[:1])


def findings(sources: list[Path], flags: Flags) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source}"  // NOLINT\n' for source in sources)
        unit.flush()
        config = f"--config-file={REPOSITORY / '.clang-tidy'}"
        # Warnings are the compiler's business, and GCC has some that Clang lacks.
        command = ["clang-tidy", "--quiet", config, unit.name, "--", *flags, "-w"]
        run = subprocess.run(command, capture_output=True, text=True)
    if "clang-diagnostic-error" in run.stdout and len(sources) > 1:
        half = len(sources) // 2
        return findings(sources[:half], flags) + findings(sources[half:], flags)
    return (run.stdout or run.stderr) if run.returncode else ""


def main(names: list[str]) -> int:
    flags = flags_by_source()
    chosen = {s for n in names for s in sources_for(Path(n).resolve(), set(flags))}
    unbuilt = sorted(chosen - set(flags))
    for source in unbuilt:
        print(f"{source}: no CMake target builds this file")

    units = defaultdict(list)
    for source in sorted(chosen & set(flags)):
        units[source.parent, flags[source]].append(source)
    largest_first = sorted(units.values(), key=len, reverse=True)

    clean = not unbuilt
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(lambda u: findings(u, flags[u[0]]), largest_first):
            print(text, end="", flush=True)
            clean = clean and not text
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
