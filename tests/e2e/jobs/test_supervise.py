"""velocity supervise: the exit table, signals, and the script's surroundings."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import time

import pytest

from tests.harness import BUILD_DIR, processes, wait_until
from tests.harness.waiting import PATIENCE_SECONDS

SUPERVISE = [BUILD_DIR / "velocity", "supervise"]

# Ends its first run as it is told, and its second with a planned stop.
TWICE = """
echo hrtime(true), "\\n";
if (file_exists('ran')) exit(99);
touch('ran');
if ($argv[1] === 'kill') posix_kill(getmypid(), SIGKILL);
exit((int) $argv[1]);
"""

# Starts a child that would stay, and prints both pids.
WITH_CHILD = """
pcntl_async_signals(true);
$child = pcntl_fork();
if ($child === 0) for (;;) sleep(60);
pcntl_signal(SIGTERM, SIG_IGN);
echo getmypid(), " $child\\n";
for (;;) sleep(60);
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def launch(code, *words, **options):
        (tmp_path / "worker.php").write_text(f"<?php\n{code}")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(
            subprocess.Popen(
                [*SUPERVISE, "worker.php", *words],
                **{"cwd": tmp_path, "text": True, **pipes, **options},
            )
        )
        return started[-1]

    yield launch
    for process in started:
        with process:
            process.kill()


def finish(process, text=None):
    """The lines of output, and the decisions."""
    output, log = process.communicate(text, timeout=PATIENCE_SECONDS)
    assert process.returncode == 0, log
    return output.splitlines(), re.findall(r"job worker.php \(pid \d+\) (.*)", log)


def is_alive(pid):
    return processes.status(int(pid)).get("State", "Z")[0] not in "ZX"


@pytest.mark.parametrize(
    "end, decision",
    [
        ("97", "exited with code 97: planned pause, restarting in 1 s"),
        ("98", "exited with code 98: planned restart, restarting at once"),
        ("0", "exited with code 0: unplanned, restarting in 1 s"),
        ("255", "exited with code 255: unplanned, restarting in 1 s"),
        ("kill", "was killed by SIGKILL: unplanned, restarting in 1 s"),
    ],
)
def test_exit_table(start, end, decision):
    (first, second), decisions = finish(start(TWICE, "--", end))
    assert decisions == [decision, "exited with code 99: planned stop, not restarting"]
    if decision.endswith("1 s"):
        assert int(second) - int(first) >= 1e9


def test_restart_on(start):
    _, decisions = finish(start(TWICE, "--restart-on=12,0", "--", "0"))
    assert decisions[0] == "exited with code 0: planned restart, restarting at once"


def test_it_ends_when_none_is_left(start):
    pids, decisions = finish(start('echo getmypid() . "\\n"; exit(99);', "--count=3"))
    assert len(set(pids)) == len(decisions) == 3


def test_a_restart_has_the_same_arguments_and_the_new_code(start):
    show = 'echo json_encode($argv), "\\n";'
    rewrite = f"file_put_contents(__FILE__, '<?php {show} exit(99);'); exit(98);"
    words = ["two words", "", "--user=", "--", "-d", "stop", "$HOME;'\"", "é"]
    lines, _ = finish(start(show + rewrite, "--", *words))
    assert [json.loads(line) for line in lines] == [["worker.php", *words]] * 2


def test_a_tight_loop_is_slowed(start):
    code = """
    echo hrtime(true), "\\n";
    file_put_contents('runs', '.', FILE_APPEND);
    exit(filesize('runs') < 10 ? 98 : 99);
    """
    times, decisions = finish(start(code))
    slowed = [index for index, text in enumerate(decisions) if "tight loop" in text]
    assert slowed and slowed[0] >= 5
    assert all(int(times[index + 1]) - int(times[index]) >= 1e8 for index in slowed)


@pytest.mark.parametrize("flags, niceness", [((), 10), (("--nice", "19"), 19)])
def test_surroundings(start, flags, niceness):
    code = """
    echo PHP_SAPI, ' ', pcntl_getpriority(), ' ', posix_getpgrp() - getmypid(), ' ';
    echo fgets(STDIN);
    exit(99);
    """
    assert finish(start(code, *flags), "typed\n")[0] == [f"cli {niceness} 0 typed"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGQUIT])
def test_a_signal_is_passed_on_and_the_message_is_finished(start, number):
    code = """
    pcntl_sigprocmask(SIG_BLOCK, [SIGTERM, SIGINT, SIGQUIT]);
    echo "ready\\n";
    echo pcntl_sigwaitinfo([SIGTERM, SIGINT, SIGQUIT]), "\\n";
    usleep(100000);
    echo "finished\\n";
    exit(98);
    """
    process = start(code)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    assert finish(process) == (
        [f"{number:d}", "finished"],
        ["exited with code 98: told to stop, not restarting"],
    )


def test_php_takes_its_flags(start, tmp_path):
    (tmp_path / "own.ini").write_text("user_agent=own\nmemory_limit=1G\n")
    code = """
    echo ini_get('user_agent'), ' ', ini_get('memory_limit'), ' ';
    echo ini_get('max_execution_time');
    exit(99);
    """
    flags = ["--php-cli=php", "--php-ini", "own.ini", "-d", "memory_limit=-1"]
    assert finish(start(code, *flags, "-dmax_execution_time=9"))[0] == ["own -1 9"]


def test_a_stop_during_a_pause_starts_nothing(start):
    process = start("exit(97);")
    assert "planned pause" in process.stderr.readline()
    process.terminate()
    finish(process)


def test_the_group_is_killed_after_the_grace(start):
    process = start(WITH_CHILD, "--grace=0.2")
    pids = process.stdout.readline().split()
    began = time.monotonic()
    process.terminate()
    assert finish(process)[1] == ["was killed by SIGKILL: told to stop, not restarting"]
    assert time.monotonic() - began >= 0.2
    assert len(pids) == 2 and not any(map(is_alive, pids))


def test_nothing_outlives_sigkill(start):
    process = start(WITH_CHILD)
    pids = process.stdout.readline().split()
    assert len(pids) == 2
    process.kill()
    wait_until(lambda: not any(map(is_alive, pids)), "the group to end")


def test_suspending_it_suspends_the_script(start):
    process = start(WITH_CHILD)
    pids = [process.pid, int(process.stdout.readline().split()[0])]

    def states():
        return [processes.status(pid)["State"][0] for pid in pids]

    process.send_signal(signal.SIGTSTP)
    wait_until(lambda: states() == ["T", "T"], "both to be suspended")
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: "T" not in states(), "both to go on")


def test_on_a_terminal(start):
    terminal, inner = pty.openpty()
    code = "echo strtoupper(fgets(STDIN)); sleep(60);"
    process = start(code, preexec_fn=lambda: os.login_tty(inner), pass_fds=[inner])
    shown = bytearray()

    def shows(text):
        if select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 4096))
        return text in shown

    os.write(terminal, b"typed\n")
    wait_until(lambda: shows(b"TYPED"), "the answer")
    os.write(terminal, b"\x03")
    wait_until(lambda: shows(b"killed by SIGINT: told to stop"), "Ctrl-C to stop it")
    assert process.wait(PATIENCE_SECONDS) == 0
    os.close(inner)
    os.close(terminal)


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["gone.php"], 1, "cannot run the script gone.php: No such file"),
        (["."], 1, "it is not a file"),
        ([], 2, "SCRIPT is missing"),
        (["a.php", "extra"], 2, 'unexpected argument "extra"'),
        (["a.php", "--tries=3"], 2, "unknown flag --tries"),
        (["a.php", "--workers=2"], 1, "--workers is a flag of the server"),
        (["a.php", "--php-ini=gone"], 1, '--php-ini: "gone" is not'),
        (["a.php", "--php-cli=gone"], 1, "command-line PHP gone is missing"),
        (["a.php", "--count=0"], 1, '--count: "0" is not a whole number from 1 to'),
        (["a.php", "--nice=20"], 1, '--nice: "20"'),
        (["a.php", "--grace=nan"], 1, '--grace: "nan"'),
        (["a.php", "--restart-on=0,256"], 1, '--restart-on: "256"'),
    ],
)
def test_refusals(tmp_path, words, status, message):
    done = subprocess.run(
        [*SUPERVISE, *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == status
    assert message in done.stderr
