<?php
// What a request can leave on a connection, and how the next one would see it.

// By name: commands, or a function for what only one driver can do.
function leftovers(Client $c): array
{
    $h = $c->handle;
    $by_command = match ($c->kind()) {
        'mysql' => [
            'transaction' => ['BEGIN', "INSERT INTO marks VALUES ('left')"],
            'named lock' => ['SELECT GET_LOCK(HEX(CONNECTION_ID()), 0)'],
            'table lock' => ['LOCK TABLES marks READ'],
            'temporary table' => ["CREATE TEMPORARY TABLE marks AS SELECT 'left' mark"],
            'user variable' => ['SET @left = 1'],
            'session variable' => ["SET autocommit = 0, sql_mode = 'ANSI', max_sort_length = 99"],
            'character set' => ['SET NAMES gbk'],
            'prepared statement' => ["PREPARE one FROM 'SELECT 1'"],
            'database' => ['USE other'],
            'role' => ['SET ROLE clerk'],
            'profiles' => ['SET profiling = 1', 'DO 1', 'SET profiling = 0'],
            'insert id' => ['SELECT LAST_INSERT_ID(7)'],
        ],
        'postgres' => [
            'transaction' => ['BEGIN', "INSERT INTO marks VALUES ('left')"],
            'failed transaction' => function () use ($c) {
                $c->ask('BEGIN');
                try_asking($c, 'SELECT 1/0');
            },
            'advisory lock' => ['SELECT pg_advisory_lock(pg_backend_pid())'],
            'temporary table' => ["CREATE TEMPORARY TABLE marks AS SELECT 'left' mark"],
            'session variable' => ['SET work_mem = 999'],
            'reported variable' => ['SET client_encoding = SJIS', 'SET DateStyle = German'],
            'prepared statement' => ['PREPARE one AS SELECT 1'],
            'cursor' => ['DECLARE one CURSOR WITH HOLD FOR SELECT 1'],
            'role' => ['SET ROLE clerk'],
            'subscription' => ['LISTEN news', 'NOTIFY news'],
        ],
        'redis' => [
            'database' => ['SELECT 3'],
            'name' => ['CLIENT SETNAME left'],
            'MULTI' => ['MULTI', 'SET left 1'],
            'WATCH' => ['WATCH watched', 'INCR watched'],
            'subscription' => ['SUBSCRIBE news'],
            'subscriptions' => ['SUBSCRIBE news more'],
            'MONITOR' => ['MONITOR'],
        ],
    };
    $send = fn(string $bytes) => fn() => fwrite($h->getConnection()->getResource(), $bytes);
    return $by_command + match ($c->driver) {
        'mysqli' => [
            'unread result' => fn() => $h->query('SELECT * FROM seq_1_to_9999', MYSQLI_USE_RESULT),
            'running query' => fn() => $h->query('SELECT SLEEP(0.05)', MYSQLI_ASYNC),
            'further results' => fn() => $h->multi_query('SELECT 1; SELECT 2'),
            'multiple statements' => fn() => $h->multi_query('DO 1'),
        ],
        'pdo_mysql' => ['further rowsets' => fn() => $h->query('SELECT 1; SELECT 2')],
        'pgsql' => ['sent query' => fn() => pg_send_query($h, 'SELECT pg_sleep(0.05)')],
        'pdo_pgsql' => [],
        'phpredis' => ["the driver's MULTI" => fn() => $h->multi()->set('left', 1)],
        'predis' => [
            'unread reply' => $send("*1\r\n$4\r\nPING\r\n"),
            'blocked' => $send("*3\r\n$5\r\nBLPOP\r\n$4\r\njobs\r\n$1\r\n0\r\n"),
            'half a command' => $send("*3\r\n$3\r\nSET\r\n$4\r\nleft\r\n"),
        ],
    };
}

function leave(Client $c, string $name): void
{
    $leftover = leftovers($c)[$name];
    $GLOBALS['held'] = is_array($leftover) ? array_map($c->ask(...), $leftover) : $leftover();
}

function try_asking(Client $c, string $text): mixed
{
    try {
        return @$c->ask($text);
    } catch (Throwable) {
        return 'refused';
    }
}

// It is the same on each new connection.
function session_of(Client $c): array
{
    $h = $c->handle;
    return match ($c->kind()) {
        'mysql' => [
            $c->ask("SELECT CONCAT_WS(' ', @@in_transaction, @@autocommit, @left, DATABASE(),
                @@sql_mode, @@max_sort_length, @@character_set_client, CURRENT_ROLE(),
                LAST_INSERT_ID(), IS_FREE_LOCK(HEX(CONNECTION_ID())),
                (SELECT COUNT(*) FROM marks WHERE mark = 'left'),
                (SELECT COUNT(*) FROM seq_1_to_2))"),
            $c->ask('SHOW PROFILES'),
            try_asking($c, 'EXECUTE one'),
            $c->driver === 'mysqli' ? try_asking($c, 'DO 1; DO 2') : $h->inTransaction(),
        ],
        'postgres' => [
            $c->ask("SELECT concat_ws(' ', current_user, current_setting('work_mem'),
                current_setting('client_encoding'),
                (SELECT count(*) FROM marks WHERE mark = 'left'),
                (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'),
                (SELECT count(*) FROM pg_prepared_statements WHERE name = 'one'),
                (SELECT count(*) FROM pg_cursors WHERE name = 'one'),
                (SELECT count(*) FROM pg_listening_channels()))"),
            $c->driver === 'pgsql'
                ? [pg_parameter_status($h, 'DateStyle'), pg_client_encoding($h), pg_get_notify($h)]
                : $h->inTransaction(),
        ],
        'redis' => [
            preg_grep('/^(name|db|sub|multi)=/', explode(' ', $info = $c->ask('CLIENT INFO'))),
            preg_match('/ flags=[NU] /', $info),
            array_map($c->ask(...), ['MULTI', 'EXISTS left', 'EXEC']),
        ],
    };
}
