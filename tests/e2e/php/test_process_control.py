"""What a script does to its process reaches no response and no later request."""

import pytest

from tests.harness import Response, Serve, Site, request_bytes

SIGNAL_STATE = """
    $status = file_get_contents('/proc/self/status');
    preg_match_all('/^(Sig[PBIC]|ShdPnd).*/m', $status, $m);
    echo json_encode([getmypid(), pcntl_alarm(0), $m[0]]);
"""


@pytest.mark.parametrize(
    "change",
    [
        "pcntl_alarm(100);",
        "pcntl_signal(SIGPIPE, SIG_DFL);",
        "pcntl_signal(SIGTERM, SIG_IGN); pcntl_signal(SIGCHLD, fn () => 0);",
        "pcntl_sigprocmask(SIG_BLOCK, [SIGUSR1]); posix_kill(getmypid(), SIGUSR1);",
    ],
)
def test_signal_state_ends_with_the_request(serve, site, change):
    site.php("state.php", SIGNAL_STATE)
    site.php("change.php", change + "echo 'changed';")
    server = serve("--workers=1")
    before = server.get("/state.php").json()
    assert server.get("/change.php").text == "changed"
    assert server.get("/state.php").json() == before


def test_a_forked_child_neither_answers_nor_serves(serve, site):
    site.php(
        "fork.php",
        """
        echo 'child ended with ';
        if (($child = pcntl_fork()) === 0) {
            echo str_repeat('from the child', 100000);
            flush();
            fastcgi_finish_request();
            exit(4);
        }
        pcntl_waitpid($child, $status);
        echo pcntl_wexitstatus($status);
        """,
    )
    server = serve("--workers=1")
    assert [server.get("/fork.php").text for _ in range(2)] == 2 * [
        "child ended with 4"
    ]


def test_a_forked_child_does_not_exit_with_the_last_requests_status(serve, site):
    site.php("exit.php", "exit(7);")
    site.php(
        "fork.php",
        """
        if (($child = pcntl_fork()) === 0) return;
        pcntl_waitpid($child, $status);
        echo pcntl_wexitstatus($status);
        """,
    )
    server = serve("--workers=1")
    assert server.get("/exit.php").status == 200
    assert server.get("/fork.php").text == "0"


def test_a_shutdown_functions_directory_ends_with_the_request(serve, site):
    site.php(
        "move.php",
        "register_shutdown_function(fn () => [print getcwd(), chdir('/usr')]);",
    )
    server = serve("--workers=1")
    assert [server.get("/move.php").text for _ in range(2)] == ["/", "/"]


def test_there_is_no_chroot(serve, site):
    site.php("chroot.php", "var_export(function_exists('chroot'));")
    assert serve().get("/chroot.php").text == "false"


def overrun_after_a_burst(serve: Serve, site: Site, first: str) -> Response:
    """Pipelined, so that the script finds the timer of the quick ones still running."""
    site.php("quick.php", "")
    site.php(
        "overrun.php",
        first
        + """
        function cpu_seconds() {
            $used = getrusage();
            return $used['ru_utime.tv_sec'] + $used['ru_utime.tv_usec'] / 1e6;
        }
        for ($end = cpu_seconds() + 1.2; cpu_seconds() < $end;) {
            for ($i = 0; $i < 100000; ++$i);
        }
        echo 'finished';
        """,
    )
    limits = ["-d", "max_execution_time=1", "-d", "max_input_time=60"]
    wire = serve("--workers=1", *limits, expected_errors=["Maximum execution"]).wire()
    # A GET would run again, and so hide the death of its worker.
    wire.send(request_bytes("/quick.php") * 50 + request_bytes("/overrun.php", "POST"))
    assert [wire.read_response().status for _ in range(50)] == [200] * 50
    return wire.read_response()


def test_the_time_limit_strikes_after_a_burst_of_quick_requests(serve, site):
    report = "register_shutdown_function(fn () => print error_get_last()['message']);"
    response = overrun_after_a_burst(serve, site, report)
    assert response.status == 500
    assert response.text == "Maximum execution time of 1 second exceeded"


def test_the_time_limit_can_be_lifted_after_a_burst_of_quick_requests(serve, site):
    response = overrun_after_a_burst(serve, site, "set_time_limit(0);")
    assert (response.status, response.text) == (200, "finished")
