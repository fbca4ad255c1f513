<?php

require __DIR__ . '/lib/support.php';

if (isset($_GET['save_path'])) {
    session_save_path($_GET['save_path']);
}
session_start();
$_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;
echo $_SESSION['visits'];

match ($_GET['then'] ?? null) {
    'regenerate' => session_regenerate_id(true),
    'destroy' => session_destroy(),
    'exit' => exit,
    'throw' => throw new RuntimeException('with the session open'),
    null => null,
};
