<?php

// php laravel.php PROJECT WORKERS

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;

[, $project, $workers] = $argv;
require __DIR__ . '/server.php';
require "$project/vendor/autoload.php";
$kernel = (require "$project/bootstrap/app.php")->make(Kernel::class);

serve(function (array $server) use ($kernel) {
    $request = new Request(server: $server);
    $response = $kernel->handle($request);
    $kernel->terminate($request, $response);
    if ($request->hasSession()) {
        // The least that keeps a page right. Octane also clones the application, and resets far more.
        $request->session()->flush();
        $request->session()->regenerate();
    }

    return $response;
}, (int) $workers);
