<?php

// php symfony.php PROJECT WORKERS. The kernel itself resets the services that ask for it.

use Symfony\Component\Dotenv\Dotenv;
use Symfony\Component\HttpFoundation\Request;

[, $project, $workers] = $argv;
require __DIR__ . '/server.php';
require "$project/vendor/autoload.php";
(new Dotenv())->bootEnv("$project/.env");
$kernel = new App\Kernel($_SERVER['APP_ENV'], (bool) $_SERVER['APP_DEBUG']);

serve(function (array $server) use ($kernel) {
    $request = new Request(server: $server);
    $response = $kernel->handle($request);
    $kernel->terminate($request, $response);

    return $response;
}, (int) $workers);
