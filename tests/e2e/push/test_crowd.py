"""More subscribers than the loop serves by itself, so that io_uring's thread helps."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.e2e.push.mercure import MERCURE, Stream, publish

CROWD = 300


def forbid_threads(pid):
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    ids = dict(line.split()[:2] for line in status if line[:4] in ("Uid:", "Gid:"))
    owner = {"user": int(ids["Uid:"]), "group": int(ids["Gid:"])}
    command = ["prlimit", f"--pid={pid}", "--nproc=1"]
    subprocess.run(command, check=True, **(owner if os.geteuid() == 0 else {}))


@pytest.mark.smoke
@pytest.mark.parametrize("may_start_threads", [True, False])
def test_each_gets_every_message_once_and_in_order(serve, may_start_threads):
    server = serve(settings={**MERCURE, "instances": 1, "workers": 1})
    streams = [Stream(server, "a") for _ in range(CROWD)]
    if not may_start_threads:
        forbid_threads(server.instances[0])
    texts = [f"{number}".ljust(number * 500, "x") for number in range(5)]
    for text in texts:
        publish(server, "a", text)
    for stream in streams:
        assert stream.take(len(texts)) == texts
        stream.close()
