"""bench/run push, in small. No time is asserted."""

import pytest

from bench.load import BenchmarkError
from bench.push.audience import PROGRAM, audience
from bench.push.faces import MERCURE, PUSHER
from bench.push.fan_out import check_fan_out
from bench.push.idle import measure_idle

pytestmark = pytest.mark.skipif(
    not PROGRAM.exists(), reason="this build has no load generator"
)


def test_a_refused_subscriber_gives_no_figure(serve):
    server = serve(settings={**MERCURE.settings, "maxSubscribers": 2})

    with pytest.raises(BenchmarkError, match="503"):
        with audience(server.port, MERCURE, 3):
            pass


@pytest.mark.full
@pytest.mark.parametrize("face", [MERCURE, PUSHER], ids=lambda face: face.name)
def test_idle_subscribers_are_measured(face):
    idle = measure_idle(face, 300, rounds=1)

    assert idle.busy_workers == 0 and idle.rate_ratios[0] > 0


@pytest.mark.full
def test_both_servers_reach_their_subscribers():
    assert " ms to 50, ws " in check_fan_out(PUSHER, 50, rounds=1).measured
