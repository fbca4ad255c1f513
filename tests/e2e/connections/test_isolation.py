"""No request sees what another left on a connection, or fails for a lost one."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.connections.application import (
    KINDS,
    MODES,
    SHARES_DATABASES,
    TRANSPORTS,
    connect,
)
from tests.harness import php, wait_until

pytestmark = SHARES_DATABASES

ENDINGS = {
    "return": "",
    "exit": "exit",
    "exception": "throw new Exception('on purpose')",
    "fatal error": """@ob_flush(); ini_set('memory_limit', '16M');
        for (;;) $all[] = str_repeat('x', random_int(1, 1 << 20))""",
    "timeout": "set_time_limit(1); for (;;)",
}
ANY_FATAL = ["PHP Fatal error"]
# With these a reply may still come, or no reset helps.
CLOSE_THE_CONNECTION = {
    "profiles",
    "running query",
    "further results",
    "subscriptions",
    "unread reply",
    "blocked",
    "half a command",
}
# Whether these do depends on the version of the driver or of the server.
MAY_CLOSE_IT = {"role", "unread result", "sent query", "MONITOR"}


@pytest.mark.parametrize("mode, persistent", [("rewind", False), ("classic", True)])
@pytest.mark.parametrize("driver", KINDS)
def test_each_leftover_is_gone(start, mode, persistent, driver):
    server = start(mode, *([] if persistent else ["--keep-connections"]))
    connecting = connect(driver, persistent=persistent)
    look = "[session_of($c), $c->id()]"
    names = server.leftovers(driver)
    new, last_id = server.value(look, connecting)
    for name in names:
        server.value(f'leave($c, "{name}")', connecting)
        session, its_id = server.value(look, connecting)
        assert session == new, name
        if name not in MAY_CLOSE_IT:
            assert (its_id != last_id) == (name in CLOSE_THE_CONNECTION), name
        last_id = its_id


def test_a_database_is_unselected_where_none_was_asked_for(keeping):
    connecting = connect("mysqli", database="")
    choose = "[$c->ask('SELECT DATABASE()'), $c->handle->select_db('other')][0]"
    assert [keeping.value(choose, connecting) for _ in range(3)] == [None] * 3
    assert keeping.counts() == (1, 2, 0)


@pytest.mark.parametrize("ending", ["return", "fatal error", "timeout"])
@pytest.mark.parametrize("mode", MODES)
def test_locks_end_with_the_request(start, databases, mode, ending):
    """And not only when the worker next needs the connection."""
    server = start(mode, expected_errors=ANY_FATAL)
    mysql, postgres = (connect(d, persistent=True) for d in ("mysqli", "pdo_pgsql"))
    code = f"""{mysql}; $m = $c; $m->ask("SELECT GET_LOCK('shared', 10)");
        {postgres}; $c->ask('SELECT pg_advisory_lock(0)'); echo 'locked';"""
    server.run(code)
    assert server.run(f"{code} {ENDINGS[ending]};").text.startswith("locked")
    assert databases.mysql.execute("SELECT GET_LOCK('shared', 3)") == "1"
    databases.postgres.execute("SET lock_timeout = 3000; SELECT pg_advisory_lock(0)")


def test_a_blocked_client_takes_no_later_element(keeping, databases):
    keeping.value("leave($c, 'blocked')", connect("predis"))
    redis = databases.redis
    wait_until(lambda: "blpop" not in redis.execute("CLIENT", "LIST"), "its close")
    redis.execute("RPUSH", "jobs", "one")
    assert redis.execute("LPOP", "jobs") == "one"


@pytest.mark.parametrize("driver", KINDS)
def test_a_dropped_connection_is_replaced(keeping, databases, driver):
    server = databases.servers[KINDS[driver]]
    for transport in TRANSPORTS:
        first = keeping.value("$c->id()", connect(driver, transport))
        if KINDS[driver] == "redis":
            server.execute("CLIENT", "KILL", "ID", first.split("-")[1])
        elif KINDS[driver] == "postgres":
            server.execute(f"SELECT pg_terminate_backend({first}, 10000)")
        else:
            server.execute(f"KILL {first.split('-')[0]}")
        assert keeping.value("$c->id()", connect(driver, transport)) != first
    assert keeping.counts() == (6, 0, 3)


@pytest.mark.parametrize("driver", KINDS)
def test_a_connection_that_a_forked_child_has_too_is_not_kept(keeping, driver):
    fork = "if (pcntl_fork() === 0) { usleep(50000); exit; }"
    first = keeping.value("$c->id()", connect(driver))
    assert keeping.value("$id", f"{connect(driver)}; $id = $c->id(); {fork}") == first
    later = f"{connect(driver)}; pcntl_wait($_)"
    assert keeping.value("$c->id()", later) != first


@pytest.mark.parametrize("driver", ["pdo_mysql", "pdo_pgsql", "phpredis"])
def test_a_scripts_own_reconnect_is_a_true_one(keeping, driver):
    close = "$id = $c->id(); unset($c)"
    twice = f"{connect(driver)}; {close}; {connect(driver)}"
    first, second = keeping.value("[$id, $c->id()]", twice)
    assert first != second == keeping.value("$c->id()", connect(driver))


def test_a_mysql_that_has_become_a_replica_is_left(keeping, databases):
    first = keeping.value("$c->id()", connect("pdo_mysql"))
    databases.servers["mysql"].execute("SET GLOBAL read_only = 1")
    try:
        keeping.value("$c->id()", connect("pdo_mysql"))
        assert keeping.value("$c->id()", connect("pdo_mysql")) != first
    finally:
        databases.servers["mysql"].execute("SET GLOBAL read_only = 0")


def test_a_persistent_one_that_cannot_be_kept_is_closed(start, databases):
    server = start("classic")
    port = databases.redis.port
    options = f"'port' => {port}, 'persistent' => 1, 'async_connect' => 1"
    client = f"{connect('predis')}; $p = new Predis\\Client([{options}])"
    server.value("0", f"{client}; $p->multi()")
    assert server.value("$p->echo('plain')", client) == "plain"


class Load:
    """Clients that look at their session, write a mark, and leave something."""

    MARK = {
        "mysql": "INSERT INTO marks VALUES ('{}')",
        "postgres": "INSERT INTO marks VALUES ('{}')",
        "redis": "RPUSH marks {}",
    }

    def __init__(self, server, drivers):
        self._server, self._drivers = server, drivers
        self._new = {d: server.value("session_of($c)", connect(d)) for d in drivers}
        self._leftovers = {driver: server.leftovers(driver) for driver in drivers}
        # Odd while a kind of server is down. A request in that time may fail.
        self.epochs = Counter()
        self.served = Counter()
        self.stop = threading.Event()

    def run(self, seed):
        chance = random.Random(seed)
        endings = [code for name, code in ENDINGS.items() if name != "timeout"]
        while not self.stop.is_set():
            driver = chance.choice(self._drivers)
            kind = KINDS[driver]
            leftover = chance.choice(self._leftovers[driver])
            mark = self.MARK[kind].format(f"{chance.getrandbits(64):x}")
            transport, persistent = chance.choice(TRANSPORTS), chance.random() < 0.5
            ending = chance.choices(endings, [6, 1, 1, 1])[0]
            code = f"""{connect(driver, transport, persistent)};
                $seen = session_of($c); $c->ask("{mark}"); leave($c, "{leftover}");
                echo json_encode($seen), "\\0"; {ending};"""
            epoch = self.epochs[kind]
            answer = self._server.run(code)
            if epoch % 2 == 0 and epoch == self.epochs[kind]:
                seen = answer.text.partition("\0")[0]
                assert seen.startswith("["), f"seed {seed}: {code}\n{answer.text}"
                assert json.loads(seen) == self._new[driver], f"seed {seed}: {code}"
                self.served[kind] += 1


@pytest.mark.parametrize("mode", MODES)
def test_seeded_load_across_crashes_carries_nothing_over(start, databases, mode):
    databases.mysql.execute("TRUNCATE marks")
    databases.postgres.execute("TRUNCATE marks")
    databases.redis.execute("DEL", "marks")
    settings = {"workers": 3}
    server = start(
        mode, "--keep-connections", settings=settings, expected_errors=ANY_FATAL
    )
    drivers = [d for d in KINDS if d != "phpredis" or php.has_extension("redis")]
    load = Load(server, drivers)
    with ThreadPoolExecutor(3) as clients:
        runs = [clients.submit(load.run, seed) for seed in (1, 2, 3)]

        def serve_a_while(kind):
            goal = load.served[kind] + 30
            has_failed = lambda: any(run.done() for run in runs)  # noqa: E731
            wait_until(
                lambda: load.served[kind] >= goal or has_failed(), "requests", 60
            )

        try:
            for kind, database in databases.servers.items():
                serve_a_while(kind)
                load.epochs[kind] += 1
                database.daemon.kill()
                database.daemon.start()
                load.epochs[kind] += 1
                serve_a_while(kind)
        finally:
            load.stop.set()
        for run in runs:
            run.result()

    repeated = "SELECT count(*) - count(DISTINCT mark) FROM marks"
    assert (
        databases.mysql.execute(repeated) == databases.postgres.execute(repeated) == "0"
    )
    marks = databases.redis.execute("LRANGE", "marks", "0", "-1").split()
    assert len(marks) == len(set(marks)) >= 30
    opened, reused, _ = server.counts()
    assert reused > 30 and opened > 3
