"""What the catalogues are made of, and how a seed picks an application from them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

Files = Mapping[str, str]  # By their paths in the project.


class Place(StrEnum):
    """Where in an application a piece of PHP runs."""

    INDEX = auto()  # In index.php, before the autoloader.
    GUARD = auto()  # In a file that index.php requires first.
    HELPERS = auto()  # In a file that the autoloader requires.
    BOOTSTRAP = auto()  # In bootstrap/app.php, or where Symfony's kernel is made.
    CONFIG = auto()  # In a file of config/.
    REGISTER = auto()  # In a provider's register(), or a bundle's constructor.
    BOOT = auto()  # In a provider's or a bundle's boot().
    SERVICE = auto()  # In the constructor of a service that a boot() asks for.
    BOOTING = auto()
    BOOTED = auto()
    NESTED = auto()  # In the boot() of a provider that another one registers.
    DEFERRED = auto()  # In a deferred provider whose service a boot() asks for.
    ROUTES = auto()
    LAZY = auto()  # In a deferred provider or a service that the page asks for.
    MIDDLEWARE = auto()
    LISTENER = auto()
    LISTENER_CONSTRUCTOR = auto()


AFTER_THE_BOOT = (
    Place.LAZY,
    Place.MIDDLEWARE,
    Place.LISTENER,
    Place.LISTENER_CONSTRUCTOR,
)
# Laravel's caches stand in for these files, which then do not run.
CACHEABLE = (Place.CONFIG, Place.ROUTES)


@dataclass(frozen=True)
class Behaviour:
    """One thing that an application does.

    An impure one does just one kind of impure thing, or the first would hide the rest.
    PHP reports with note(), and hands a value to `page` with keep() and kept(). PROJECT
    and STORAGE stand for those directories, and SOCKET for a service that answers.
    """

    name: str
    is_pure: bool
    code: str = ""
    places: Sequence[Place] = tuple(Place)  # Those that `code` can run in.
    page: str = ""  # Runs in the controller.
    files: Files = field(default_factory=dict)
    targets: Sequence[str] = ()  # Visited beside the usual ones.
    # Written while the server runs: a deployment may take a moment to show, and a
    # switch must show in the next answer.
    deployed: Files = field(default_factory=dict)
    switched: Files = field(default_factory=dict)
    # Artisan's commands, before the server starts and as a deployment.
    commands: Sequence[str] = ()
    deployed_commands: Sequence[str] = ()
    reads_whole_seconds: bool = False

    @property
    def makes_caches(self) -> bool:
        return bool(self.commands or self.deployed_commands)

    @property
    def deploys(self) -> bool:
        return bool(self.deployed or self.deployed_commands)


def pure(name: str, code: str = "", **details) -> Behaviour:
    return Behaviour(name, True, code, **details)


def impure(name: str, code: str = "", **details) -> Behaviour:
    return Behaviour(name, False, code, **details)


@dataclass(frozen=True)
class Step:
    behaviour: Behaviour
    place: Place

    @property
    def keeps_the_boot_pure(self) -> bool:
        is_late = bool(self.behaviour.code) and self.place in AFTER_THE_BOOT
        return self.behaviour.is_pure or is_late

    def __str__(self) -> str:
        label = "pure" if self.behaviour.is_pure else "impure"
        place = f", in {self.place.name}" if self.behaviour.code else ""
        return f"{self.behaviour.name} ({label}{place})"


def generate(
    seed: int, catalogue: Sequence[Behaviour], places: Sequence[Place]
) -> list[Step]:
    """Most have no impure behaviour or one, since only the first must be detected."""
    chance = random.Random(seed)
    pures = [each for each in catalogue if each.is_pure]
    impures = [each for each in catalogue if not each.is_pure]
    chosen = chance.sample(pures, chance.randint(0, 8))
    chosen += chance.sample(impures, chance.choice([0, 0, 0, 1, 1, 1, 1, 2, 3, 6]))
    chance.shuffle(chosen)
    if any(each.makes_caches for each in chosen):
        places = [place for place in places if place not in CACHEABLE]
    return [
        Step(each, chance.choice(possible))
        for each in chosen
        if (possible := [place for place in each.places if place in places])
    ]
