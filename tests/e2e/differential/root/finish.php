<?php

require __DIR__ . '/lib/support.php';

ignore_user_abort(true);
header('X-Before: yes');
ob_start();
echo 'before';
$first = fastcgi_finish_request();
wait_for('answered');
echo 'after';
leave_note('ended', [
    'first' => $first,
    'second' => fastcgi_finish_request(),
    'headers_sent' => headers_sent(),
    'method' => $_SERVER['REQUEST_METHOD'],
]);
