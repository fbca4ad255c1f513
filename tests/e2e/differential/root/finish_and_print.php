<?php

require __DIR__ . '/lib/support.php';

$reached_end = false;
register_shutdown_function(function () use (&$reached_end) {
    leave_note('reached_end', $reached_end);
});

fastcgi_finish_request();
echo str_repeat('x', 100_000);
$reached_end = true;
