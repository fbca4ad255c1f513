"""bench/run scale and bench/run memory, in small. No speed or size is asserted."""

import contextlib
import dataclasses
import os
import re
import time

import pytest

from bench.checks import Outcome, run_checks
from bench.load import BenchmarkError
from bench.memory.cases import CASES
from bench.memory.connections import check_idle
from bench.memory.measure import check_growth, check_share
from bench.scale.busy import check_all_busy, install_suite, suite_failures
from bench.scale.costs import check_instance_cpu, check_start
from bench.scale.pinned import check_pinned
from tests.harness import Protocol

SMALL = dataclasses.replace(CASES[0], workers=4, growth_requests=100)


def test_every_worker_is_busy_at_once():
    outcome = check_all_busy(instances=1, workers=20, requests=100)

    assert outcome.met
    assert outcome.measured.startswith("20 busy, 22 clients")


def test_the_suite_counts_wrong_bodies(site, serve):
    install_suite(site)
    site.php("large.php", "echo 'short';")
    server = serve()

    assert suite_failures([server.wire() for _ in range(4)], 30) == 3


def test_start_times_come_from_both_servers():
    assert re.match(r"4 ready in [\d.]+ s, php-fpm", check_start(4, rounds=1).measured)


@pytest.mark.full
def test_instance_cpu_is_measured_for_both_pools():
    measured = check_instance_cpu(small=2, large=8, rounds=1, seconds=1).measured

    assert [float(us) > 0 for us in re.findall(r"([\d.]+) µs", measured)] == [True] * 2


@pytest.mark.full
def test_a_fat_worker_misses_the_memory_target():
    @contextlib.contextmanager
    def fat_under_velocity(site):
        fat = "(int) str_starts_with($_SERVER['SERVER_SOFTWARE'], 'velocity') * 1900000"
        site.php("hello.php", f"$kept = str_repeat('x', {fat});")
        yield

    case = dataclasses.replace(SMALL, deploy=fat_under_velocity, workers=20)
    assert not check_share(case).met


@pytest.mark.full
def test_a_leak_misses_the_growth_target():
    @contextlib.contextmanager
    def leaking(site):
        # PCRE keeps up to 4096 compiled patterns, so each new one is the longest yet.
        pattern = "str_repeat('a', 1 + intdiv(hrtime(true) - START, 10 ** 6) % 30000)"
        start = "define('START', (int) file_get_contents(__DIR__ . '/start'));"
        site.write("start", str(time.monotonic_ns()))
        site.php("hello.php", f"{start} preg_match('/' . {pattern} . '/', '');")
        yield

    assert not check_growth(dataclasses.replace(SMALL, deploy=leaking)).met


def test_idle_connections_are_measured():
    outcome = check_idle(Protocol.HTTP2, connections=100)

    assert re.fullmatch(r"[\d,]+ bytes, nginx [\d,]+: [\d.]+", outcome.measured)


def test_a_missed_or_broken_check_fails_the_command():
    def broken():
        raise BenchmarkError("no server")

    checks = {
        "met": lambda: Outcome("1", "1", True),
        "missed": lambda: Outcome("2", "1", False),
        "broken": broken,
    }
    for names, status in (["met"], 0), (["met", "missed"], 1), (["met", "broken"], 1):
        assert run_checks("bench", checks, names) == status


@pytest.mark.full
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_both_pinned_instances_have_a_share():
    measured = check_pinned(connections=64, rounds=1, seconds=1).measured

    assert [float(n) > 0 for n in re.findall(r"([\d.]+)%", measured)] == [True] * 2
