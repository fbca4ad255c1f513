"""What a request can leave on a connection, and how the next one would see it."""

# PHP for a Client in $c, by kind of server. A name may end in the only driver that can do it.
LEFTOVERS = {
    "mysql": {
        "transaction": "$c->ask('BEGIN'); $c->ask(\"INSERT INTO marks VALUES ('left')\")",
        "named lock": "$c->ask('SELECT GET_LOCK(HEX(CONNECTION_ID()), 0)')",
        "table lock": "$c->ask('LOCK TABLES marks READ')",
        "temporary table": "$c->ask('CREATE TEMPORARY TABLE marks AS SELECT \"left\" mark')",
        "user variable": "$c->ask('SET @left = 1')",
        "session variable": "$c->ask('SET autocommit = 0, sql_mode = \"ANSI\", max_sort_length = 99')",
        "character set": "$c->ask('SET NAMES gbk')",
        "prepared statement": "$c->ask(\"PREPARE one FROM 'SELECT 1'\")",
        "database": "$c->ask('USE other')",
        "role": "$c->ask('SET ROLE clerk')",
        "insert id": "$c->ask('SELECT LAST_INSERT_ID(7)')",
        "unread result, mysqli": "$r = $c->handle->query('SELECT * FROM seq_1_to_9999', MYSQLI_USE_RESULT)",
        "running query, mysqli": "$c->handle->query('SELECT SLEEP(0.05)', MYSQLI_ASYNC)",
        "further results, mysqli": "$c->handle->multi_query('SELECT 1; SELECT 2')",
        "multiple statements, mysqli": "$c->handle->multi_query('DO 1')",
        "further results, pdo_mysql": "$r = $c->handle->query('SELECT 1; SELECT 2')",
    },
    "postgres": {
        "transaction": "$c->ask('BEGIN'); $c->ask(\"INSERT INTO marks VALUES ('left')\")",
        "failed transaction": "$c->ask('BEGIN'); try { @$c->ask('SELECT 1/0'); } catch (Throwable) {}",
        "advisory lock": "$c->ask('SELECT pg_advisory_lock(pg_backend_pid())')",
        "temporary table": "$c->ask(\"CREATE TEMPORARY TABLE marks AS SELECT 'left' mark\")",
        "session variable": "$c->ask('SET work_mem = 999')",
        "reported variable": "$c->ask('SET client_encoding = SJIS'); $c->ask('SET standard_conforming_strings = off')",
        "prepared statement": "$c->ask('PREPARE one AS SELECT 1')",
        "cursor": "$c->ask('DECLARE one CURSOR WITH HOLD FOR SELECT 1')",
        "role": "$c->ask('SET ROLE clerk')",
        "subscription": "$c->ask('LISTEN news'); $c->ask('NOTIFY news')",
        "running query, pgsql": "pg_send_query($c->handle, 'SELECT pg_sleep(0.05)')",
    },
    "redis": {
        "database": "$c->ask('SELECT 3')",
        "name": "$c->ask('CLIENT SETNAME left')",
        "MULTI": "$c->ask('MULTI'); $c->ask('SET left 1')",
        "WATCH": "$c->ask('WATCH watched'); $c->ask('INCR watched')",
        "subscription": "$c->ask('SUBSCRIBE news')",
        "subscriptions": "$c->ask('SUBSCRIBE news more')",
        "MONITOR": "$c->ask('MONITOR')",
        "MULTI, phpredis": "$c->handle->multi()->set('left', 1)",
        "unread reply, predis": "$c->handle->getConnection()->writeRequest($c->handle->createCommand('ping'))",
        "blocked, predis": "$c->handle->getConnection()->writeRequest($c->handle->createCommand('blpop', ['jobs', 0]))",
        "half a command, predis": 'fwrite($c->handle->getConnection()->getResource(), "*3\\r\\n\\$3\\r\\nSET\\r\\n\\$4\\r\\nleft\\r\\n")',
    },
}

# PHP for a value that is the same on each new connection.
SESSION = {
    "mysql": r"""[
        $c->ask("SELECT CONCAT_WS(' ', @@in_transaction, @@autocommit, @left, DATABASE(),
            @@sql_mode, @@max_sort_length, @@character_set_client, CURRENT_ROLE(),
            LAST_INSERT_ID(), IS_FREE_LOCK(HEX(CONNECTION_ID())),
            (SELECT COUNT(*) FROM marks WHERE mark = 'left'),
            (SELECT COUNT(*) FROM seq_1_to_2))"),
        ...array_map(function ($sql) use ($c) {
            try { return $c->ask($sql); } catch (Exception) { return 'refused'; }
        }, ['EXECUTE one', ...($c->driver === 'mysqli' ? ['DO 1; DO 2'] : [])]),
    ]""",
    "postgres": r"""[
        $c->ask("SELECT concat_ws(' ', current_user, current_setting('work_mem'),
            current_setting('client_encoding'), (SELECT count(*) FROM marks WHERE mark = 'left'),
            (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'),
            (SELECT count(*) FROM pg_prepared_statements WHERE name = 'one'),
            (SELECT count(*) FROM pg_cursors WHERE name = 'one'),
            (SELECT count(*) FROM pg_listening_channels()))"),
        $c->driver === 'pgsql'
            ? [pg_escape_string($c->handle, '\\'), pg_client_encoding($c->handle),
               pg_get_notify($c->handle), pg_transaction_status($c->handle)]
            : [$c->handle->quote('\\'), $c->handle->inTransaction()],
    ]""",
    "redis": r"""[
        preg_match_all('/ (name|db|sub|multi)=\S*/', $c->ask('CLIENT INFO'), $m) ? $m[0] : 0,
        preg_match('/ flags=[NU] /', $c->ask('CLIENT INFO')),
        $c->ask('MULTI'), $c->ask('EXISTS left'), $c->ask('EXEC'),
    ]""",
}

ENDINGS = {
    "return": "",
    "exit": "exit",
    "exception": "throw new Exception('on purpose')",
    "fatal error": "@ob_flush(); ini_set('memory_limit', '16M'); $big = str_repeat('x', random_int(1 << 29, 1 << 30))",
    "timeout": "set_time_limit(1); for (;;);",
}
ERRORS_OF_ENDINGS = ["on purpose", "Allowed memory size", "Maximum execution time"]


def leftovers_for(driver, kind):
    return {
        name: code
        for name, code in LEFTOVERS[kind].items()
        if name.partition(", ")[2] in ("", driver)
    }
