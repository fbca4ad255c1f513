<?php

require __DIR__ . '/lib/support.php';

$changed = [];
foreach ($_GET['set'] ?? [] as $name => $value) {
    $changed[$name] = ini_set($name, $value) !== false;
}
reply(['changed' => $changed, 'values' => array_map('ini_get', array_combine($_GET['get'], $_GET['get']))]);
