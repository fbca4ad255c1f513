"""`velocity check` with a warm-up, and its comparison of pages."""

import json
import re
from pathlib import Path

import pytest

from tests.e2e.commands.test_command_line import velocity
from tests.harness.laravel import VERSION, Laravel

TOKEN = "function token() { static $t; return $t ??= bin2hex(random_bytes(16)); }"


@pytest.fixture
def check(site):
    site.php("../token.php", TOKEN)

    def run(page, *flags, warmup=""):
        start = f"require_once '{site.directory}/token.php';\n"
        site.php("index.php", start + page)
        script = site.php("../warmup.php", start + warmup)
        return velocity("check", f"--warmup={script}", *flags, cwd=site.directory)

    return run


@pytest.mark.smoke
def test_a_right_warmup_passes_with_its_costs_and_what_is_still_loaded(site, check):
    late = site.php("../Late.php", "class Late {}")
    page = f"""spl_autoload_register(fn () => require '{late}'); new Late;
        session_save_path('{site.scratch}'); session_start();
        echo token(), microtime(), date('r'), mt_rand(), $_SERVER['REMOTE_ADDR'];"""
    run = check(page, "--url=/a", "--url=/b?c")
    assert run.returncode == 0, run.stdout + run.stderr
    assert f"/b?c: script {site.root}/index.php" in run.stdout
    assert run.stdout.count("The answers agree.") == 2
    assert re.search(r"Classic: status 200 in [\d.]+ ms", run.stdout)
    assert re.search(r"200 in [\d.]+ ms, then [1-9]\d* pages restored", run.stdout)
    assert f"    {late}\n" in run.stdout and "token.php" not in run.stdout
    assert "warmupLearn" in run.stdout


@pytest.mark.parametrize(
    "page, part",
    [
        ("echo microtime(true), ' ', token();", "body"),
        ("echo str_repeat('<p>long</p>', 60000), token();", "body"),
        ("setcookie('id', token(), time() + 60); echo hrtime(true);", "cookie id"),
        ("header('X-Nonce: ' . token());", "header x-nonce"),
    ],
)
def test_a_token_made_by_the_warmup_is_a_fault(check, page, part):
    run = check(page, "--url=/", warmup="token();")
    assert run.returncode == 1
    assert f"FAULT: the {part} has a value that differs between visitors" in run.stdout
    assert run.stdout.count("FAULT") == 1


@pytest.mark.parametrize(
    "page, fault",
    [
        ("if (defined('WARM')) http_response_code(403);", "the status differs"),
        ("echo defined('WARM') ? 'warm' : 'cold';", "the body differs"),
        ("http_response_code(500);", "fails even in classic mode"),
        ("Q_WebServer_Pool::retireAfterResponse('tired');", "not rewound: .*tired"),
        ("if (defined('WARM')) posix_kill(getmypid(), 9);", "rewind mode, .* died"),
        ("echo str_repeat('x', 5 << 20);", "larger than 4 MiB"),
    ],
)
def test_other_faults_are_named(check, page, fault):
    run = check(page, "--url=/", warmup="const WARM = 1;")
    assert run.returncode == 1
    assert re.search(f"FAULT: .*{fault}", run.stdout), run.stdout


def test_a_hung_page_is_given_up_and_leaves_no_process(site, check):
    site.write("../v.json", json.dumps({"W": {"requestTimeout": 0.5}}))
    note = f"file_put_contents('{site.scratch}/pid', getmypid());"
    run = check(note + "sleep(600);", "--url=/", "--config=v.json")
    assert run.returncode == 1 and "ran for more than 0.5 s" in run.stdout
    assert not Path("/proc", (site.scratch / "pid").read_text()).exists()


def test_a_full_url_gives_the_host_and_the_scheme(site, check):
    names = "['HTTP_HOST', 'HTTPS', 'SERVER_PORT', 'REQUEST_URI']"
    values = f"json_encode(array_map(fn ($name) => $_SERVER[$name], {names}))"
    page = f"file_put_contents('{site.scratch}/seen', {values});"
    assert check(page, "--url=https://shop.test:8443/a?b#c").returncode == 0
    seen = json.loads((site.scratch / "seen").read_text())
    assert seen == ["shop.test:8443", "on", "8443", "/a?b"]


def test_a_url_that_is_no_script_is_named_and_the_others_still_run(site, check):
    site.write("a.css", "")
    run = check("", "--url=/a.css", "--url=/a\r\nb", "--url=/")
    assert run.returncode == 1
    assert f"/a.css: file {site.root}/a.css\n  FAULT: no script" in run.stdout
    assert "/a\\r\\nb: status 400\n  FAULT: no script" in run.stdout
    assert run.stdout.endswith("URLs with a fault: 2 of 3.\n")


def test_quoted_text_cannot_command_the_terminal(check):
    page = r"""echo defined('WARM') ? "\e[2J\n\u{9b}\u{202e}\xff\x9b\xe2" : '';"""
    run = check(page, "--url=/", warmup="const WARM = 1;")
    assert r'"\x1b[2J\n' in run.stdout
    assert re.fullmatch(r"[ -~\n]*", run.stdout)


def test_urls_need_a_warmup(site):
    run = velocity("check", "--url=/", cwd=site.directory)
    assert run.returncode == 1 and "name one with --warmup" in run.stderr


def test_plain_check_runs_the_warmup(check):
    assert re.search(r"Warm-up: .*\nThe settings are valid.\n", check("").stdout)
    run = check("", warmup="throw new Exception('no database');")
    assert run.returncode == 1 and "no database" in run.stderr
    assert "The settings are valid" not in run.stdout


@pytest.mark.skipif(VERSION not in (8, 10), reason="needs Laravel 8 or 10")
def test_laravel_passes_with_its_ready_warmup(site):
    Laravel(site).artisan("optimize")
    urls = ("--url=/", "--url=/api/greetings/Ada")
    run = velocity("check", "--warmup=laravel", *urls, cwd=site.directory)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("Rewind:  status 200") == 2
