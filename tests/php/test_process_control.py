"""What a script does to its process reaches no response and no later request."""

import pytest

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
