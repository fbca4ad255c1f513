<?php

use Illuminate\Foundation\Application;
use Illuminate\Foundation\Configuration\Exceptions;
use Illuminate\Foundation\Configuration\Middleware;

$project = dirname(__DIR__);

return Application::configure($project)
    ->withRouting(
        web: "$project/routes/web.php",
        api: "$project/routes/api.php",
        commands: "$project/routes/console.php",
        health: '/up',
    )
    ->withMiddleware(fn (Middleware $middleware) => $middleware->redirectGuestsTo('/'))
    ->withExceptions(fn (Exceptions $exceptions) => $exceptions->dontReportDuplicates())
    ->create();
