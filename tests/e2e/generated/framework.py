"""What Laravel and Symfony each provide, to turn steps into a project."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tests.e2e.generated.behaviour import Behaviour, Files, Place, Step
from tests.harness import Site

# These are pure, so reporting a value never moves the end of the warm boot.
_NOTES = """<?php
final class Notes { static $all = []; static $kept = []; }
function note($value) { Notes::$all[] = $value; }
function keep($name, $value) { Notes::$kept[$name] = $value; }
function kept($name) { return Notes::$kept[$name]; }
function moment($time) { return sprintf('clock:%.6F', $time); }
"""
# The classes have no namespace, so that a step can name PHP's own plainly.
_AUTOLOAD = """spl_autoload_register(function ($class) {
    if (preg_match('/^(Step|Generated)/', $class)) {
        require "PROJECT/classes/$class.php";
    }
});"""
_REQUIRE_NOTES = "require_once 'PROJECT/notes.php';"


@dataclass(frozen=True, eq=False)
class Framework:
    name: str  # As --warmup takes it.
    catalogue: Sequence[Behaviour]
    places: Sequence[Place]
    storage: str
    autoloader: str  # A file that runs as part of vendor/autoload.php.
    install: Callable[[Site], object]
    own_files: Callable[[Sequence[Step]], Files]

    def __str__(self) -> str:
        return self.name

    def step(self, name: str, place: Place) -> Step:
        (behaviour,) = [each for each in self.catalogue if each.name == name]
        return Step(behaviour, place)

    def files(self, steps: Sequence[Step]) -> Files:
        files = {
            "notes.php": _NOTES,
            "helpers.php": php(
                _REQUIRE_NOTES, _AUTOLOAD, code_in(Place.HELPERS, steps)
            ),
            "public/guard.php": php(_before_the_autoloader(Place.GUARD, steps)),
            "page.php": php(*(step.behaviour.page for step in steps)),
            **self.own_files(steps),
        }
        for step in steps:
            files.update(step.behaviour.files)
        return files


def php(*statements: str) -> str:
    return "\n".join(["<?php", *filter(None, statements), ""])


def numbered(steps: Sequence[Step]) -> Iterable[tuple[str, Place, str]]:
    """A class name, the place and the code of each step that has code."""
    for number, step in enumerate(steps):
        if step.behaviour.code:
            yield f"Step{number:02}", step.place, step.behaviour.code


def code_in(place: Place, steps: Sequence[Step]) -> str:
    return "\n".join(code for _, where, code in numbered(steps) if where == place)


def has(behaviour: Behaviour, steps: Sequence[Step]) -> bool:
    return any(step.behaviour is behaviour for step in steps)


def index_additions(steps: Sequence[Step]) -> str:
    guard = "require __DIR__.'/guard.php';" if code_in(Place.GUARD, steps) else ""
    return guard + _before_the_autoloader(Place.INDEX, steps)


def _before_the_autoloader(place: Place, steps: Sequence[Step]) -> str:
    code = code_in(place, steps)
    return _REQUIRE_NOTES + code if "note(" in code or "keep(" in code else code
