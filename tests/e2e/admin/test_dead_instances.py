"""An instance that has ended leaves nothing in the figures."""

import contextlib
import os
import signal

import pytest

from tests.e2e.admin.panel_page import TOKEN, gate_in
from tests.harness import wait_until


@pytest.mark.parametrize("change", [{}, {"keepAlive.max": 500}], ids=["deploy", "edge"])
def test_one_that_dies_while_another_drains(serve, site, change):
    server = serve("--instances=2", token=TOKEN)
    server.expected_errors += ["instance"]

    def ask(route):
        return server.get(f"/Q/api/{route}", server.authorization).json()

    def busy_instances(group):
        return {
            worker["instance"] for worker in ask("workers")[group] if worker["busy"]
        }

    with contextlib.ExitStack() as held, gate_in(site, "held.php"):

        def hold_another():
            held.callback(server.begin("/held.php").close)
            return busy_instances("workers") == {0, 1}

        wait_until(hold_another, "a request in each instance")
        victim = server.instances[0]
        assert server.reload(change) is None
        assert busy_instances("draining") == {0, 1}
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: len(busy_instances("draining")) == 1, "its workers to go")
        wait_until(
            lambda: ask("overview")["workers"]["draining"]
            == len(ask("workers")["draining"]),
            "the count to agree",
        )
