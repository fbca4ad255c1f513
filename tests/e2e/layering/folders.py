"""The folders of C++ that the programs are made of."""

from pathlib import Path

from tests.harness import REPOSITORY

TOP_FOLDERS = ("bpf", "core", "instances", "php", "tls", "uring")


def sources() -> list[Path]:
    files = (path for top in TOP_FOLDERS for path in (REPOSITORY / top).rglob("*"))
    return sorted(path for path in files if path.suffix in (".c", ".cpp", ".h"))


def folders() -> list[str]:
    """Such as "core/base". A main.cpp is a program's, and so makes no folder."""
    parents = {path.parent for path in sources() if path.name != "main.cpp"}
    return sorted(str(parent.relative_to(REPOSITORY)) for parent in parents)
