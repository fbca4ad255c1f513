"""Deploys a page, and runs the cases of bench/micro/restoring.cpp on it in turns."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from bench.checks import Outcome
from bench.load import BenchmarkError
from tests.harness import BUILD_DIR, Site
from tests.harness.laravel import Laravel


@dataclass(frozen=True)
class Page:
    name: str
    variable: str
    deploy: Callable[[Site], str]  # Returns the warm-up.
    target: str
    restores_per_fork: int  # At least.


def _deploy_one_line(site: Site) -> str:
    site.php("index.php", 'echo "Hello, world\\n";')
    return str(site.php("../warmup.php", ""))


def _deploy_laravel(site: Site) -> str:
    Laravel(site).artisan("optimize")
    return "laravel"


ONE_LINE = Page("one-line", "RESTORE_ONE_LINE", _deploy_one_line, "/", 100)
LARAVEL = Page("laravel", "RESTORE_LARAVEL", _deploy_laravel, "/api/greetings/Ada", 50)


def _run_case(case: str, page: Page, description: str) -> dict[str, Any]:
    done = subprocess.run(
        [
            BUILD_DIR / "velocity-microbench",
            f"--benchmark_filter=^{case}/{page.name}/",
            "--benchmark_format=json",
        ],
        env={**os.environ, page.variable: description},
        stdout=subprocess.PIPE,
    )
    if done.returncode != 0 or not done.stdout:
        raise BenchmarkError(f"velocity-microbench did not run {case}/{page.name}")
    result: dict[str, Any] = json.loads(done.stdout)["benchmarks"][0]
    if result.get("error_occurred"):
        raise BenchmarkError(result["error_message"])
    return result


def check_restoring(page: Page, rounds: int) -> Outcome:
    restores, forks, pages = [], [], []
    with Site() as site:
        description = f"{site.root}\n{page.deploy(site)}\n{page.target}"
        for _ in range(rounds):
            restored = _run_case("restore", page, description)
            restores.append(restored["real_time"])
            pages.append(restored["pages"])
            forks.append(_run_case("fork_request_exit", page, description)["real_time"])
            print(f"  {restores[-1]:.1f} µs, fork {forks[-1]:.0f} µs", file=sys.stderr)
    restore, fork = median(restores), median(forks)
    return Outcome(
        f"1/{int(fork / restore)}: {restore:.1f} µs for {median(pages):.0f} pages, "
        f"{fork:.0f} µs to fork, answer and exit (wall time)",
        f"at most 1/{page.restores_per_fork}",
        fork >= page.restores_per_fork * restore,
    )
