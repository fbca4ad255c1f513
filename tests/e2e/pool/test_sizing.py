"""The pool's size and place, and the limits that it must fit."""

import contextlib
import os
import pty
import re
import resource
import signal
from pathlib import Path

import pytest

from tests.harness import Velocity

CPUS = sorted(os.sched_getaffinity(0))
LIMITS = (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC)
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


class Under(Velocity):
    """Started through a command such as prlimit. The size is automatic unless given."""

    def __init__(self, wrapper, site, *flags, **options):
        super().__init__(site.root, *flags, **options)
        self._wrapper = wrapper
        del self._settings["workers"]

    def _spawn(self, command, **options):
        return super()._spawn([*self._wrapper, *command], **options)


def refusal(wrapper, site, *flags):
    with pytest.raises(ChildProcessError, match="ended with 1") as raised:
        with Under(wrapper, site, *flags):
            pass
    return str(raised.value)


def soft_limit(pid, name):
    return int(re.search(rf"{name} +(\d+)", Path(f"/proc/{pid}/limits").read_text())[1])


def test_the_automatic_size_follows_the_affinity_mask_and_says_so(site):
    with Under(["taskset", "-c", f"{CPUS[0]}"], site, "--instances=auto") as server:
        assert len(server.instances) == 1
        assert len(server.workers) == 8
        assert "8 workers (automatic: 8 a core, with 1 usable)" in server.log


def test_each_instance_has_at_least_four_workers(site):
    with Under([], site, "--instances=3", f"--pin={CPUS[0]}") as server:
        assert len(server.workers) == 12
        assert "(automatic: never fewer than 4 an instance)" in server.log
        for pid in server.instances + server.workers:
            assert os.sched_getaffinity(pid) == {CPUS[0]}


@needs_two_cpus
def test_an_instance_takes_one_cpu_and_its_workers_the_group(serve):
    server = serve("--pin")

    assert os.sched_getaffinity(server.instances[0]) == {CPUS[0]}
    assert [os.sched_getaffinity(pid) for pid in server.workers] == [set(CPUS)] * 2


@needs_two_cpus
def test_pinned_instances_share_out_the_cpus(serve):
    server = serve("--instances=auto", f"--pin={CPUS[0]},{CPUS[1]}", "--workers=1")

    for pids in (server.instances, server.workers):
        masks = sorted(sorted(os.sched_getaffinity(pid)) for pid in pids)
        assert masks == [[CPUS[0]], [CPUS[1]]]


def test_a_cpu_that_is_not_allowed_is_named(site):
    log = refusal(["taskset", "-c", f"{CPUS[0]}"], site, f"--pin={CPUS[0] + 1}")

    assert f"--pin: CPU {CPUS[0] + 1} is not among" in log
    assert f"may use: {CPUS[0]}\n" in log


def test_soft_limits_are_raised_but_php_keeps_its_descriptor_limit(site):
    limits = ["prlimit", "--nofile=400:4096", "--nproc=3:"]
    with Under(limits, site, "--workers=4") as server:
        clients = [server.wire() for _ in range(500)]
        for client in clients:
            client.send(b"GET /pid.php HTTP/1.1\r\nHost: a\r\n\r\n")

        assert {client.read_response().status for client in clients} == {200}
        assert soft_limit(server.workers[0], "Max open files") == 400
        assert "descriptors" not in server.log


def test_the_defaults_start_under_a_low_hard_limit_with_a_warning(site):
    with Under(["prlimit", "--nofile=1024"], site) as server:
        assert server.get("/pid.php").status == 200
        assert re.search(r"\[warning\] .*RLIMIT_NOFILE\) is 1024.*ulimit", server.log)
        assert int(re.search(r"maxConnections is (\d+)", server.log)[1]) < 1024


def test_a_pool_beyond_the_descriptor_limit_is_refused(site):
    log = refusal(["prlimit", "--nofile=256"], site, "--workers=300")

    assert re.search(r"300 workers need .*NOFILE\) is 256.*LimitNOFILE=\d+", log)


def test_a_pool_beyond_the_process_limit_is_refused(site):
    log = refusal(["prlimit", "--nproc=100"], site, "--workers=300")

    assert re.search(r"301 processes, .*NPROC\) is 100.*LimitNPROC=\d+", log)


@pytest.fixture
def oversized():
    """The flag for a pool that no memory holds, of which only one worker is started."""
    total_kb = int(Path("/proc/meminfo").read_text().split()[1])
    workers = total_kb // (8 * 1024) + 1
    pid_max = int(Path("/proc/sys/kernel/pid_max").read_text())
    hard = min(resource.getrlimit(each)[1] % 2**63 for each in LIMITS)
    if workers + 2000 > min(hard, pid_max, 32768):
        pytest.skip("the limits here refuse every pool that is too large for memory")
    return f"--workers={workers}"


class AtTerminal(Under):
    """Reads from and logs to a terminal, and types `answer` when it is asked."""

    def __init__(self, site, flag, answer):
        self._terminal, self._line = pty.openpty()
        os.set_blocking(self._terminal, False)
        self._answer = answer
        self._shown = ""
        # The first terminal that a session's leader opens becomes its controlling one.
        attach = ["sh", "-c", 'exec "$@" <>"$0" 2>&0', os.ttyname(self._line)]
        super().__init__(attach, site, flag, settings={"spareWorkers": 1})

    @property
    def log(self):
        with contextlib.suppress(BlockingIOError):
            while self._terminal is not None:
                self._shown += os.read(self._terminal, 4096).decode()
        if self._answer and "[y/N]" in self._shown:
            os.write(self._terminal, self._answer)
            self._answer = b""
        return self._shown

    def _clean_up(self, failed):
        super()._clean_up(failed)
        os.close(self._terminal)
        os.close(self._line)
        self._terminal = None


def test_without_a_terminal_too_large_a_pool_gets_a_warning(serve, oversized):
    server = serve(oversized, settings={"spareWorkers": 1})

    assert re.search(r"\[warning\] \d+ workers look too many for memory", server.log)
    assert "[y/N]" not in server.log


def test_a_terminal_is_asked_at_the_start_and_not_on_a_reload(site, oversized):
    with AtTerminal(site, oversized, b" Yes\n") as server:
        assert "look too many for memory" in server.log
        server.send_signal(signal.SIGHUP)

        server.wait_for_log(r"\[warning\] \d+ workers look too many for memory")
        assert server.get("/pid.php").status == 200
        assert server.log.count("[y/N]") == 1


@pytest.mark.parametrize("answer", [b"n\n", b"\n", b"\x04", b"\x03"])
def test_any_other_answer_at_the_terminal_starts_nothing(site, oversized, answer):
    with pytest.raises(ChildProcessError, match=r"(?s)ended with [01] .*\[y/N\]"):
        with AtTerminal(site, oversized, answer):
            pass
