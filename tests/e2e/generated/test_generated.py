"""Generated applications answer under a ready warm-up as they do in classic mode.

To run one seed alone:

    VELOCITY_TEST_SEED=17 python3 -m pytest tests/e2e/generated -k 'seeded and laravel'
"""

import contextlib
import functools
import os

import pytest

from tests.e2e.generated.behaviour import Place, Step, generate
from tests.e2e.generated.comparison import PARTLY_WARM, Comparison
from tests.e2e.generated.laravel import LARAVEL
from tests.e2e.generated.symfony import SYMFONY

FRAMEWORKS = [LARAVEL, SYMFONY]
SEEDS = 500  # For each framework.
QUICK_SEEDS = 15


def pytest_generate_tests(metafunc):
    """Leaves the slow cases out, where a mark would list a thousand as skipped."""
    is_full = metafunc.config.getoption("--full")
    if "seed" in metafunc.fixturenames:
        chosen = os.environ.get("VELOCITY_TEST_SEED")
        seeds = range(SEEDS if is_full else QUICK_SEEDS)
        metafunc.parametrize("seed", [int(chosen)] if chosen else seeds)
    if "behaviour" in metafunc.fixturenames:
        cases = [
            pytest.param(framework, each, id=f"{framework}-{each.name}")
            for framework in FRAMEWORKS
            for each in framework.catalogue
        ]
        metafunc.parametrize("framework, behaviour", cases if is_full else cases[:1])


@pytest.fixture(scope="module")
def comparison():
    """Gives a framework's comparison, which the tests of one process share."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda framework: Comparison(framework, stack))


def run(comparison, steps, warm=True):
    print("The application:", *steps, sep="\n  ")  # Shown if the test fails.
    return comparison.run(steps, warm)


def check(faults):
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)


@pytest.mark.parametrize("framework", FRAMEWORKS, ids=str)
def test_a_seeded_application(comparison, framework, seed):
    print(f"VELOCITY_TEST_SEED={seed}")
    steps = generate(seed, framework.catalogue, framework.places)

    check(run(comparison(framework), steps).faults)


@pytest.mark.full
def test_a_behaviour_alone(comparison, framework, behaviour):
    place = Place.BOOT if Place.BOOT in behaviour.places else behaviour.places[0]

    check(run(comparison(framework), [Step(behaviour, place)]).faults)


@pytest.mark.full
@pytest.mark.parametrize("framework", FRAMEWORKS, ids=str)
def test_classic_mode_agrees_with_itself(comparison, framework):
    for seed in range(QUICK_SEEDS):
        steps = generate(seed, framework.catalogue, framework.places)

        check(run(comparison(framework), steps, warm=False).differences)


@pytest.fixture
def agrees(comparison):
    """Checks an application of these behaviours, whose classic answers have `shows`."""

    def compare(framework, *names, place=Place.BOOT, shows):
        steps = [framework.step(name, place) for name in names]
        outcome = run(comparison(framework), steps)
        assert any(shows in line for at in outcome.classic.values() for line in at)
        check(outcome.faults)
        return outcome.log

    return compare


def test_a_settings_table_is_read_in_each_request(agrees):
    log = agrees(LARAVEL, "reads a settings table into config", shows="value 4")

    assert PARTLY_WARM in log


def test_a_file_that_requests_rewrite_is_read_in_each_request(agrees):
    agrees(LARAVEL, "reads a file that requests rewrite", shows="1. GET")


def test_routes_take_their_prefix_from_each_request(agrees):
    name = "prefixes routes with the locale"

    assert PARTLY_WARM in agrees(LARAVEL, name, place=Place.ROUTES, shows='e":"de"')


@pytest.mark.parametrize(
    "name, shows",
    [
        ("shares a nonce with the views", " random:new "),
        ("shares the date with the views", "seconds:now"),
        ("sends a PRAGMA", "123"),
    ],
)
def test_a_provider_draws_and_sends_again_in_each_request(agrees, name, shows):
    assert PARTLY_WARM in agrees(LARAVEL, name, shows=shows)


@pytest.mark.parametrize(
    "name, shows",
    [
        ("sets a tenant's key", '"key"'),
        ("sets a tenant's session domain", "domain=two.test"),
        ("sets a tenant's views", "themed"),
    ],
)
def test_middleware_configures_services_for_a_tenant(agrees, name, shows):
    agrees(LARAVEL, name, place=Place.MIDDLEWARE, shows=shows)


@pytest.mark.parametrize(
    "name, place, shows",
    [
        ("exits for some", Place.GUARD, "turned away"),
        ("defines a constant beside LARAVEL_START", Place.INDEX, "[true]"),
        ("writes to $_SERVER", Place.INDEX, '["set"]'),
    ],
)
def test_an_addition_to_an_old_index_runs(agrees, name, place, shows):
    agrees(LARAVEL, "has the index.php of Laravel 7", name, place=place, shows=shows)


def test_a_provider_forces_https_when_the_app_url_has_it(agrees):
    names = "has an https APP_URL", "forces HTTPS on the request"

    agrees(LARAVEL, *names, shows=r'"POST","https:\/\/two.test')


def test_the_constructor_of_a_listener_finds_the_request(agrees):
    name, place = "reads the request stack", Place.LISTENER_CONSTRUCTOR

    agrees(SYMFONY, name, place=place, shows='"notes":["http')
