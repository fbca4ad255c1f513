"""How a case for the differential tests is written."""

from collections.abc import Mapping
from dataclasses import dataclass

import pytest

from tests.e2e.htaccess.comparison import Ask, Pair

_USUAL_FILES = ["a.txt", "b.html", "c.css", "p.php", "sub/a.txt", "sub/p.php"]


@dataclass(frozen=True)
class Case:
    """A directory with the usual files, each of which holds its own name."""

    name: str
    files: Mapping[str, str]
    asks: tuple[Ask, ...]

    def check(self, both: Pair) -> None:
        directory = both.new_directory({**{n: n for n in _USUAL_FILES}, **self.files})
        for ask in self.asks:
            both.check(directory, ask)


def case(
    name: str, htaccess: str, *asks: Ask, sub: str | None = None, files: str = ""
) -> Case:
    """`sub` is the .htaccess of sub/, and `files` names further ones."""
    written = {each: each for each in files.split()} | {".htaccess": htaccess}
    return Case(name, written | ({"sub/.htaccess": sub} if sub else {}), asks)


def each_of(*cases: Case) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("each", cases, ids=[each.name for each in cases])
