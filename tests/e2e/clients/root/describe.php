<?php

header('Content-Type: application/json');
echo json_encode([
    'protocol' => $_SERVER['SERVER_PROTOCOL'],
    'scheme' => $_SERVER['REQUEST_SCHEME'],
    'cookies' => (object) $_COOKIE,
    'md5' => md5_file($_FILES['file']['tmp_name'] ?? 'php://input'),
]);
