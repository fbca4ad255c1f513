<?php

require __DIR__ . '/lib/support.php';

$name = $_GET['name'];
reply([
    'getenv' => getenv($name),
    'listed' => getenv()[$name] ?? false,
    'server' => $_SERVER[$name] ?? false,
    'env' => $_ENV[$name] ?? false,
    'filter' => filter_input(INPUT_SERVER, $name) ?? false,
    'local' => getenv($name, true),
    'child' => exec('printenv ' . escapeshellarg($name)) ?: false,
]);
