<?php

require __DIR__ . '/lib/support.php';

// A temporary file's name is random, so its digest takes its place.
function digests(array|string $name): array|string
{
    if (is_array($name)) {
        return array_map('digests', $name);
    }
    return is_uploaded_file($name) ? sha1_file($name) : $name;
}

if ($_SERVER['REQUEST_METHOD'] === 'PUT') {
    [$_POST, $_FILES] = request_parse_body();
}

reply([
    'warning' => error_get_last()['message'] ?? null,
    'post' => $_POST,
    'files' => array_map(fn ($file) => ['tmp_name' => digests($file['tmp_name'])] + $file, $_FILES),
    'input' => file_get_contents('php://input'),
]);
