"""Runs `velocity check`, and reads what it says of each setting."""

import re
import subprocess
from dataclasses import dataclass

from tests.harness import BUILD_DIR
from tests.harness.waiting import PATIENCE_SECONDS


@dataclass(frozen=True)
class Check:
    status: int
    output: str
    log: str
    values: dict[str, str]  # By key, with "Q.webserver." left out.
    origins: dict[str, str]


def check(*flags: str, **environment: str) -> Check:
    run = subprocess.run(
        [str(BUILD_DIR / "velocity"), "check", *flags],
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    rows = re.findall(r"^(?:Q\.webserver\.)?(\S+) = (.*) \((.*)\)$", run.stdout, re.M)
    values = {key: value for key, value, _ in rows}
    origins = {key: origin for key, _, origin in rows}
    return Check(run.returncode, run.stdout, run.stderr, values, origins)
