"""The time for one message to reach all subscribers, beside Node's ws."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from bench.checks import Outcome
from bench.push.audience import audience
from bench.push.faces import WS, Face
from bench.push.idle import instances_for
from bench.rounds import Rounds, alternate
from tests.harness import Site, Velocity
from tests.harness.daemon import Daemon
from tests.harness.ports import reserved_port

_RATIO_MAX = 0.5
# Node compiles its hot code during the first messages.
_WARMING_ROUNDS = 5
_PEER_SCRIPT = Path(__file__).with_name("broadcast.js")


@contextlib.contextmanager
def _node_ws(log: Path) -> Iterator[int]:
    # Only Debian's own node looks there unasked.
    environment = {**os.environ, "NODE_PATH": "/usr/share/nodejs:/usr/lib/nodejs"}
    with reserved_port() as port:
        command = ["node", str(_PEER_SCRIPT), str(port)]
        with Daemon(command, log, "listening", env=environment):
            yield port


def check_fan_out(face: Face, subscribers: int, rounds: int) -> Outcome:
    settings = dict(face.settings, instances=instances_for(subscribers))
    with (
        Site() as site,
        Velocity(site.root, settings=settings) as server,
        _node_ws(site.scratch / "node.log") as node_port,
        audience(server.port, face, subscribers) as own,
        audience(node_port, WS, subscribers) as peers,
    ):
        trials = {
            "Velocity": own.milliseconds_to_reach_all,
            "ws": peers.milliseconds_to_reach_all,
        }
        for trial in [*trials.values()] * _WARMING_ROUNDS:
            trial()
        ours, theirs = map(Rounds, alternate(trials, rounds).values())
    ratio = (ours / theirs).median
    return Outcome(
        f"{ours} ms to {subscribers:,}, ws {theirs} ms: {ratio:.2f}",
        f"at most {_RATIO_MAX}",
        ratio <= _RATIO_MAX,
    )
