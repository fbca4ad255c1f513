"""Accounts for each request: only a death that touched it excuses a failure."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bench.chaos.visitor import CUT, RIGHT, Visit


def find_faults(
    visits: Iterable[Visit],
    runs: Counter[str],
    log: str,
    instance_deaths: Sequence[tuple[float, float]],
) -> Iterator[str]:
    # A worker can die with a request before the script has recorded it.
    deaths = Counter(re.findall(r"killed .*during \w+ /run.php\?id=([^&]+)", log))
    for visit in visits:
        name = f"{visit.method} {visit.id}"
        tries_max = 1 if visit.method == "POST" else 2
        if runs[visit.id] > tries_max:
            yield f"{name} ran {runs[visit.id]} times"
        if visit.result == "502":
            is_excused = max(runs[visit.id], deaths[visit.id]) >= tries_max
        elif visit.result == CUT:
            is_excused = deaths[visit.id] > 0 or any(
                visit.connected_at < gone_at and killed_at < visit.ended_at
                for killed_at, gone_at in instance_deaths
            )
        else:
            is_excused = visit.result == RIGHT
        if not is_excused:
            yield f"{name}: {visit.result}, after {deaths[visit.id]} deaths"
