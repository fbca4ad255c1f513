"""Keeps the rounds of several runs in a file, since no one Debian runs every case."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from bench.compare.cases import CASES
from bench.compare.peers import PEERS, VELOCITY
from bench.compare.verdict import Comparison
from bench.load import Figures

_SERVERS = {each.name: each for each in (VELOCITY, *PEERS)}


def merge_results(path: Path, comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Adds to the file, or replaces a case there. Returns all that it then holds."""
    kept = json.loads(path.read_text()) if path.exists() else {}
    for each in comparisons:
        kept[each.case.name] = {
            server.name: list(map(asdict, rounds))
            for server, rounds in each.rounds.items()
        }
    path.write_text(json.dumps(kept))
    return [
        Comparison(
            case,
            {
                _SERVERS[name]: [Figures(**figures) for figures in rounds]
                for name, rounds in kept[case.name].items()
            },
        )
        for case in CASES.values()
        if case.name in kept
    ]
