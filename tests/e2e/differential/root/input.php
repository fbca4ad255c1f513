<?php

require __DIR__ . '/lib/support.php';

$warning = error_get_last()['message'] ?? null;
$body = file_get_contents('php://input');
reply([
    'method' => $_SERVER['REQUEST_METHOD'],
    'content_length' => $_SERVER['CONTENT_LENGTH'] ?? null,
    'get' => $_GET,
    'post' => $_POST,
    'cookie' => $_COOKIE,
    'request' => $_REQUEST,
    'filtered' => filter_input(INPUT_GET, 'number', FILTER_VALIDATE_INT),
    'size' => strlen($body),
    'sha1' => sha1($body),
    'same_again' => file_get_contents('php://input') === $body,
    'warning' => $warning,
]);
