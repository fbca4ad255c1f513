"""What one user's PHP cannot do to another's, although that one can do it itself."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.users.customers import ADA, BOB, EVE, Hosting
from tests.harness import processes, programs, wait_until
from tests.harness.sample_site import needs_root

pytestmark = needs_root


def uid_of(pid):
    return int(processes.status(pid).get("Uid", "-1").split()[0])


def pids_of(server, uid):
    return [pid for pid in server.pids if uid_of(pid) == uid]


def wait_at(gate):
    return f"while (!file_exists('{gate}')) {{ usleep(2000); clearstatcache(); }}"


def upload(customer, target, content):
    head = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
    headers = {"Host": customer.host, "Content-Type": "multipart/form-data; boundary=b"}
    body = head + content + b"\r\n--b--\r\n"
    return customer.hosting.server.post(target, body, headers)


@pytest.fixture(scope="module")
def running():
    with Hosting() as hosting:
        for customer in hosting.customers:
            customer.settings = {
                "env": {f"KEY_{customer.name}": f"key-of-{customer.name}"}
            }
        sizes = {"upload_max_filesize": "32M", "post_max_size": "32M"}
        hosting.start(
            {"php.values": sizes, "Q.web.cache.enabled": True, "spool.memory": 1}
        )
        yield hosting


@pytest.mark.smoke
def test_each_runs_as_the_owner_of_its_root_and_in_no_other_group(running):
    for customer in running.customers:
        ids = customer.run(
            "return [posix_geteuid(), posix_getegid(), posix_getgroups()];"
        )
        assert ids == [customer.uid, customer.uid, [customer.uid]]
    assert uid_of(*running.server.instances) not in (0, ADA, BOB, EVE)


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_private_files(running, mode):
    secret = running.ada.write("../.env", "secret", mode)
    assert [c.reads(secret) for c in running.customers] == ["secret", False, False]


def test_sessions(running):
    ada, eve = running.ada, running.eve
    name = ada.run("session_start(); $_SESSION['user'] = 'ada'; return session_id();")
    (file,) = running.temporary.rglob(f"sess_{name}")
    resume = f"session_id('{name}'); session_start(); return $_SESSION['user'] ?? null;"
    search = f"return glob('{running.temporary}/{{,*/}}sess_{name}', GLOB_BRACE);"
    assert (ada.run(search), ada.run(resume)) == ([str(file)], "ada")
    assert (eve.run(search), eve.reads(file), eve.run(resume)) == ([], False, None)


def test_a_large_upload_in_transit(running):
    ada, eve = running.ada, running.eve
    note, gate = ada.project / "upload", ada.project / "gate"
    target = ada.script(
        f"$file = $_FILES['f']['tmp_name']; symlink($file, '{note}');"
        f"{wait_at(gate)} return filesize($file);"
    )
    size = 8 << 20
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(upload, ada, target, b"x" * size)
        try:
            wait_until(note.is_symlink, "the upload")
            file = note.readlink()
            look = (
                f"return [@file_get_contents('{file}', length: 3),"
                f" in_array('{file.name}', @scandir('{file.parent}') ?: [])];"
            )
            assert (ada.run(look), eve.run(look)) == (["xxx", True], [False, False])
            assert [
                path for path in running.temporary.iterdir() if path.is_file()
            ] == []
        finally:
            gate.touch()
        assert answer.result().json() == size


def test_apcu(running):
    if not running.ada.run("return function_exists('apcu_store') && apcu_enabled();"):
        pytest.skip("needs APCu")
    assert running.ada.run("return apcu_store('key', 'secret');")
    running.bob.run("return apcu_clear_cache();")
    fetched = [c.run("return apcu_fetch('key');") for c in running.customers]
    assert fetched == ["secret", False, False]


def test_opcache(running):
    ada, eve = running.ada, running.eve
    if not ada.run(
        "return function_exists('opcache_get_status') && opcache_get_status();"
    ):
        pytest.skip("needs OPcache")
    config = ada.write("../config.php", "<?php return 'secret';", 0o600)
    os.utime(config, (1e9, 1e9))  # OPcache leaves new files alone.
    include = f"return [@include '{config}', opcache_is_script_cached('{config}')];"
    assert ada.run(include) == ["secret", True]
    assert eve.run(include) == [False, False]
    eve.run("return opcache_reset();")
    assert ada.run(f"return opcache_is_script_cached('{config}');")


def test_the_environment(running):
    look = "return json_encode([getenv(), $_SERVER, shell_exec('env')]);"
    for customer in running.customers:
        seen = customer.run(look)
        assert [c for c in running.customers if f"key-of-{c.name}" in seen] == [
            customer
        ]


def test_no_zygote_holds_the_variables_of_another(running):
    def holds(pid, text):
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
                if line.split()[1] == "rw-p":
                    start, end = (int(at, 16) for at in line.split()[0].split("-"))
                    if text in os.pread(memory.fileno(), end - start, start):
                        return True
        return False

    zygote = running.eve.run("return posix_getppid();")
    try:
        assert holds(zygote, b"key-of-eve")
    except PermissionError:
        pytest.skip("needs CAP_SYS_PTRACE")
    assert not holds(zygote, b"key-of-ada")


def test_no_worker_holds_a_descriptor_of_another(running):
    for customer in running.customers:
        customer.runs_as()
    try:
        held = [
            d for p in pids_of(running.server, EVE) for d in processes.descriptors(p)
        ]
    except PermissionError:
        pytest.skip("needs CAP_SYS_PTRACE")
    others = (str(running.ada.home), str(running.bob.home))
    assert held and not [
        d for d in held if d.startswith(others) or str(ADA) in Path(d).name.split("-")
    ]


def test_processes_can_be_neither_signalled_nor_read(running):
    server, ada, eve = running.server, running.ada, running.eve
    master_and_zygote = ada.runs_as() and [
        pid for pid in processes.children(server.supervisor) if uid_of(pid) == ADA
    ]
    own = [*master_and_zygote, ada.run("return getmypid();")]
    rest = [server.supervisor, *server.instances]

    def reached(customer, test):
        pids = [*own, *rest]
        return customer.run(
            f"return array_values(array_filter({pids}, fn ($p) => {test}));"
        )

    assert reached(ada, "posix_kill($p, 0)") == own
    assert reached(eve, "posix_kill($p, 0)") == []
    assert reached(eve, '@file_get_contents("/proc/$p/environ")') == []
    assert reached(eve, '@scandir("/proc/$p/fd")') == []


def test_the_page_cache_answers_only_for_its_own_application(running):
    page = "<?php header('Cache-Control: max-age=60'); echo '%s', hrtime(true);"
    first = {}
    for customer in running.customers:
        customer.write("page.php", page % customer.name)
        first[customer] = customer.fetch("/page.php")
    for customer in running.customers:
        assert first[customer].startswith(customer.name)
        assert customer.fetch("/page.php") == first[customer]


def test_php_cgi(hosting):
    programs.installed("php-cgi")
    ada, eve = hosting.ada, hosting.eve
    secret = ada.write("../.env", "secret", 0o600)
    ada.home.chmod(0o700)
    hosting.start({"cgi.patterns": ["script"]})
    assert ada.run("return [PHP_SAPI, posix_geteuid()];") == ["cgi-fcgi", ADA]
    assert (ada.reads(secret), eve.reads(secret)) == ("secret", False)
    name = ada.run("session_start(); return session_id();")
    (file,) = hosting.temporary.rglob(f"sess_{name}")
    assert file.parent.stat().st_mode & 0o777 == 0o700


def test_a_job_has_its_applications_user_and_variables(hosting):
    programs.installed("php")
    code = (
        "<?php echo 'as ', posix_geteuid(), ' with ', getenv('KEY_ada'),"
        " getenv('KEY_bob'), PHP_EOL; sleep(600);"
    )
    for customer in (hosting.ada, hosting.bob):
        customer.settings = {
            "env": {f"KEY_{customer.name}": customer.name},
            "jobs": {"queue": {"script": customer.write("../job.php", code, 0o600)}},
        }
        customer.home.chmod(0o700)
    server = hosting.start()
    server.wait_for_log(f"as {ADA} with ada\n")
    server.wait_for_log(f"as {BOB} with bob\n")


def test_a_slow_script_of_another_user_is_logged_and_ended(hosting):
    bob = hosting.bob
    bob.settings = {"requestTimeout": 0.5, "slowLog": 0.1}
    server = hosting.start(expected_errors=["requestTimeout"])
    worker = bob.run("return getmypid();")
    target = bob.script("sleep(600);")
    assert bob.fetch(target) == 504
    server.wait_for_log(rf"\[warning\] .*slow.*sleep.*{target}")
    wait_until(lambda: not processes.exists(worker), "the worker to end")
    assert bob.runs_as() == BOB


def test_a_worker_that_outlives_its_zygote_is_still_ended(hosting):
    ada, bob = hosting.ada, hosting.bob
    bob.settings = {"requestTimeout": 1}
    server = hosting.start(expected_errors=["zygote", "requestTimeout"])
    neighbour = ada.run("return posix_getppid();")
    note = bob.project / "worker"
    target = bob.script(f"symlink(getmypid(), '{note}'); sleep(600);")
    zygote = bob.run("return posix_getppid();")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(bob.fetch, target)
        wait_until(note.is_symlink, "the script")
        os.kill(zygote, signal.SIGKILL)
        assert answer.result() == 504
    worker = int(os.readlink(note))
    wait_until(lambda: worker not in server.pids, "the orphan to end")
    assert (bob.runs_as(), ada.run("return posix_getppid();")) == (BOB, neighbour)


@pytest.mark.parametrize("owner", [0, EVE])
def test_root_starts_php_only_with_an_ini_that_no_customer_can_change(hosting, owner):
    planted = hosting.directory / "planted"  # Only root can create it.
    ini = hosting.directory / "php.ini"
    ini.write_text(f"error_log={planted}\nprecision=5\nextension=missing\n")
    ini.chmod(0o644)
    os.chown(ini, owner, owner)
    hosting.eve.settings = {"php": {"ini": ini}}
    hosting.start().expected_errors.append("missing")
    assert hosting.eve.run("return ini_get('precision');") == "5"
    assert planted.exists() == (owner == 0)
