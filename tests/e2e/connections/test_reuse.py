"""Which connections are kept, and that a reused one is as good as a new one."""

import time

import pytest

from tests.e2e.connections.application import (
    KINDS,
    MODES,
    SHARES_DATABASES,
    TRANSPORTS,
    connect,
)
from tests.harness import wait_until

pytestmark = SHARES_DATABASES

ONE_OF_EACH_KIND = ("pdo_mysql", "pdo_pgsql", "predis")
IS_ENCRYPTED = {
    "mysql": "SELECT variable_value != '' FROM information_schema.session_status "
    "WHERE variable_name = 'Ssl_cipher'",
    "postgres": "SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
}


def count_ids(server, connecting, requests=3):
    return len({server.value("$c->id()", connecting) for _ in range(requests)})


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("driver", KINDS)
def test_only_persistent_connections_are_kept_by_default(start, mode, driver):
    server = start(mode)
    for transport in TRANSPORTS:
        assert count_ids(server, connect(driver, transport, persistent=True)) == 1
        assert count_ids(server, connect(driver, transport)) == 3
    assert server.counts() == (3, 6, 0)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("driver", KINDS)
def test_the_flag_keeps_ordinary_connections(start, mode, driver):
    server = start(mode, "--keep-connections")
    for transport in TRANSPORTS:
        connecting = connect(driver, transport)
        assert count_ids(server, connecting) == 1
        question = IS_ENCRYPTED.get(KINDS[driver])
        if question:
            answer = server.value(f'(int) $c->ask("{question}")', connecting)
            assert answer == (transport == "tls")
    opened, _, discarded = server.counts()
    assert (opened, discarded) == (3, 0)


def test_a_worker_that_serves_one_request_keeps_nothing(start):
    server = start("classic", "--keep-connections", settings={"forkPerRequest": True})
    assert count_ids(server, connect("pdo_mysql", persistent=True)) == 3
    assert server.counts() == (0, 0, 0)


@pytest.mark.parametrize("driver", KINDS)
def test_large_texts_cross_a_reused_tls_connection(keeping, driver):
    echo = "ECHO $text" if KINDS[driver] == "redis" else "SELECT '$text'"
    for size in (1, 16383, 16384, 16385, 3_000_000):
        text = f"$text = substr(bin2hex(random_bytes({size})), {size})"
        assert keeping.value(
            f'$c->ask("{echo}") === $text', f"{connect(driver)}; {text}"
        )
    assert keeping.counts() == (1, 4, 0)


@pytest.mark.parametrize("driver", ("phpredis", "predis"))
@pytest.mark.parametrize(
    "cipher, is_kept",
    [
        ("ECDHE-ECDSA-AES128-GCM-SHA256", True),
        ("ECDHE-ECDSA-CHACHA20-POLY1305", True),
        ("ECDHE-ECDSA-AES128-SHA256", False),
    ],
)
def test_tls_1_2(keeping, databases, driver, cipher, is_kept):
    databases.redis.execute("CONFIG", "SET", "tls-protocols", "TLSv1.2")
    try:
        connecting = connect(driver, options={"ciphers": cipher})
        assert count_ids(keeping, connecting) == (1 if is_kept else 3)
    finally:
        databases.redis.execute("CONFIG", "SET", "tls-protocols", "TLSv1.2 TLSv1.3")


@pytest.mark.parametrize("driver", KINDS)
def test_other_credentials_or_another_authority_get_no_kept_connection(
    keeping, databases, driver
):
    keeping.value("$c->id()", connect(driver))
    wrongs = [{"ca": databases.other_ca}]
    if KINDS[driver] != "redis":
        wrongs += [{"password": "wrong"}, {"user": "nobody"}, {"database": "absent"}]
    for wrong in wrongs:
        attempt = connect(driver, **wrong)
        code = f"try {{ @{attempt}; }} catch (Exception) {{ exit('refused'); }}"
        assert keeping.run(code).text == "refused", wrong


@pytest.mark.parametrize("driver", ("phpredis", "predis"))
def test_redis_checks_each_requests_login(keeping, databases, driver):
    databases.redis.execute("ACL", "SETUSER", "clerk", "on", ">secret", "+@all")
    log_in = f"{connect(driver)}; $c->ask('AUTH clerk secret')"
    assert keeping.value("$c->ask('ACL WHOAMI')", log_in) == "clerk"
    assert keeping.value("$c->ask('ACL WHOAMI')", connect(driver)) == "default"
    assert keeping.counts() == (1, 1, 0)


def test_sessions_in_redis(start, databases):
    connect("phpredis")
    server = start("rewind", "--keep-connections")
    begin = f"""ini_set('session.save_handler', 'redis');
        session_save_path('unix://{databases.redis.socket}');
        session_id('kept'); session_start(); $_SESSION['visits'] ??= 0"""
    assert [server.value("++$_SESSION['visits']", begin) for _ in range(3)] == [1, 2, 3]
    assert server.counts() == (1, 2, 0)


def test_persistent_sessions_behind_a_wrapper_need_one_connection(start, databases):
    connect("phpredis")
    server = start("classic")
    begin = f"""ini_set('session.save_handler', 'redis');
        session_save_path('tcp://127.0.0.1:{databases.redis.port}?persistent=1');
        session_set_save_handler(new SessionHandler())"""
    assert all(server.value("session_start()", begin) for _ in range(3))
    assert server.counts() == (1, 2, 0)


def test_mysqli_does_not_run_into_its_own_limit(start):
    server = start("classic", settings={"php.values": {"mysqli.max_persistent": "1"}})
    assert count_ids(server, connect("mysqli", persistent=True)) == 1


def test_other_sockets_are_left_alone(keeping, databases):
    talk = f"""$s = stream_socket_client('tcp://127.0.0.1:{databases.redis.port}');
        fwrite($s, "*2\\r\\n\\$6\\r\\nCLIENT\\r\\n\\$2\\r\\nID\\r\\n")"""
    assert len({keeping.value("fgets($s)", talk) for _ in range(3)}) == 3
    assert keeping.counts() == (0, 0, 0)


def test_other_persistent_handles_live_on_in_classic_mode(start):
    server = start("classic")
    sqlite = "$s = new PDO('sqlite::memory:', options: [PDO::ATTR_PERSISTENT => true])"
    both = f"{connect('pdo_mysql', persistent=True)}; {sqlite}"
    server.value("$s->exec('CREATE TABLE t AS SELECT 7')", both)
    assert server.value("$s->query('SELECT * FROM t')->fetchColumn()", both) == 7


@pytest.mark.parametrize(
    "driver, facts",
    [
        (
            "mysqli",
            "$h->thread_id, $h->server_info, $h->host_info, $h->protocol_version,"
            "$h->get_charset(), $h->affected_rows, $h->insert_id, $h->warning_count,"
            '$h->real_escape_string("\'"), $h->change_user(...$login)',
        ),
        (
            "pgsql",
            "pg_get_pid($h), pg_version($h), pg_host($h), pg_port($h), pg_dbname($h),"
            "pg_client_encoding($h), pg_transaction_status($h), pg_last_error($h)",
        ),
    ],
)
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_driver_says_the_same_of_a_reused_one(keeping, driver, transport, facts):
    login = (
        "$m = SERVERS['mysql']; $login = [$m['user'], $m['password'], $m['database']]"
    )
    connecting = f"{connect(driver, transport)}; $h = $c->handle; {login}"
    first, second, third = (keeping.value(f"[{facts}]", connecting) for _ in range(3))
    assert first == second == third
    assert keeping.counts() == (1, 2, 0)


def test_an_init_command_runs_for_each_request(keeping):
    options = "[1002 => 'SET @runs = IFNULL(@runs, 0) + 1']"  # ATTR_INIT_COMMAND
    connecting = f"$c = new Client('pdo_mysql', 'tcp', false, ['options' => {options}])"
    assert [keeping.value("$c->ask('SELECT @runs')", connecting) for _ in "ab"] == [
        1,
        1,
    ]
    assert keeping.counts() == (1, 1, 0)


def test_a_server_with_init_connect_gets_new_connections(keeping, databases):
    mariadb = databases.servers["mysql"]
    mariadb.execute("SET GLOBAL init_connect = 'SET @greeted = 1'")
    try:
        for _ in range(2):
            assert (
                keeping.value("$c->ask('SELECT @greeted')", connect("pdo_mysql")) == 1
            )
    finally:
        mariadb.execute("SET GLOBAL init_connect = ''")
    assert keeping.counts() == (2, 0, 2)


@pytest.mark.parametrize(
    "driver, options",
    [
        ("mysqli", {"flags": 32}),  # MYSQLI_CLIENT_COMPRESS
        ("pgsql", ["channel_binding=require"]),
        ("predis", {"capture_peer_cert": True}),
    ],
)
def test_what_cannot_be_kept_still_works(keeping, driver, options):
    assert count_ids(keeping, connect(driver, options=options)) == 3


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_postgres_cancels_and_reconnects_a_reused_one(keeping, transport):
    connecting = f"{connect('pgsql', transport)}; $h = $c->handle"
    first = keeping.value("$c->id()", connecting)
    cancel = """pg_send_query($h, 'SELECT pg_sleep(60)');
        $other = new Client('pdo_pgsql', 'unix', false);
        $sleeps = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        while (!$other->ask($sleeps));
        pg_cancel_query($h)"""
    assert keeping.value("$c->id()", f"{connecting}; {cancel}") == first

    question = IS_ENCRYPTED["postgres"]
    again = f"{connecting}; pg_connection_reset($h)"
    new, is_encrypted = keeping.value(f'[$c->id(), (int) $c->ask("{question}")]', again)
    assert new != first and is_encrypted == (transport == "tls")


@pytest.mark.parametrize("driver", ONE_OF_EACH_KIND)
def test_a_worker_keeps_eight_and_serves_more(keeping, driver):
    many = f"foreach (range(1, 10) as $_) {{ {connect(driver)}; $all[] = $c; }}"
    ids = "array_map(fn($c) => $c->id(), $all)"
    first, second = (set(keeping.value(ids, many)) for _ in range(2))
    assert (len(first), len(second), len(first & second)) == (10, 10, 8)


def test_the_oldest_makes_room(keeping):
    for number in range(10):
        connecting = connect("pgsql", "unix", options=[f"application_name=n{number}"])
        assert count_ids(keeping, connecting, requests=2) == 1
    assert keeping.counts() == (10, 10, 2)


def test_a_forked_script_leaves_the_workers_connections_alone(keeping):
    connecting = connect("pdo_mysql")
    first = keeping.value("$c->id()", connecting)
    child = (
        f"if (pcntl_fork() === 0) {{ {connecting}; $c->id(); exit; }} pcntl_wait($_)"
    )
    assert keeping.value("$c->id()", f"{child}; {connecting}") == first


def test_an_idle_worker_lets_go_politely(keeping, databases):
    mariadb, postgres = databases.servers["mysql"], databases.servers["postgres"]
    aborted = "SHOW GLOBAL STATUS LIKE 'Aborted_clients'"
    before, log = mariadb.execute(aborted), (postgres.directory / "log").read_text()
    for driver in ONE_OF_EACH_KIND:
        assert count_ids(keeping, connect(driver)) == 1

    def has_let_go():
        time.sleep(0.2)
        return keeping.counts() == (3, 6, 3)

    wait_until(has_let_go, "the connections to be closed")
    others = "SELECT count(*) FROM pg_stat_activity WHERE usename != 'admin'"
    wait_until(lambda: postgres.execute(others) == "0", "PostgreSQL to notice")
    assert mariadb.execute(aborted) == before
    assert (postgres.directory / "log").read_text() == log
