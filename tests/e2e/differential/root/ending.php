<?php

require __DIR__ . '/lib/support.php';

function exhaust_memory(): never
{
    ini_set('memory_limit', '16M');
    for ($kept = [];;) {
        $kept[] = str_repeat('x', 1 << 20);
    }
}

function exhaust_time(): never
{
    set_time_limit(1);
    for (;;) {
    }
}

function throw_after_output(): never
{
    send_now('partial');
    throw new RuntimeException('too late for a status');
}

register_shutdown_function(fn () => leave_note('ended', [
    'pid' => getmypid(),
    'error' => error_get_last()['message'] ?? '',
    'timed_out' => (bool) (connection_status() & CONNECTION_TIMEOUT),
]));

match ($_GET['by']) {
    'exit' => exit,
    'exit-code' => exit(3),
    'exit-text' => exit('goodbye'),
    'exception' => throw new RuntimeException('a <secret> detail'),
    'undefined-function' => no_such_function(),
    'user-error' => trigger_error('gave up', E_USER_ERROR),
    'syntax-error' => eval('this is not PHP'),
    'missing-file' => require 'no-such-file.php',
    'memory' => exhaust_memory(),
    'time' => exhaust_time(),
    'late-exception' => throw_after_output(),
    'warning' => trigger_error('only a warning', E_USER_WARNING),
};
echo 'went on';
