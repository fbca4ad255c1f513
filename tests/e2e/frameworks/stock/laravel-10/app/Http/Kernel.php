<?php

namespace App\Http;

use Illuminate\Cookie\Middleware\AddQueuedCookiesToResponse;
use Illuminate\Cookie\Middleware\EncryptCookies;
use Illuminate\Foundation\Http;
use Illuminate\Http\Middleware\HandleCors;
use Illuminate\Http\Middleware\TrustProxies;
use Illuminate\Routing\Middleware\SubstituteBindings;
use Illuminate\Routing\Middleware\ThrottleRequests;
use Illuminate\Session\Middleware\StartSession;
use Illuminate\View\Middleware\ShareErrorsFromSession;

class Kernel extends Http\Kernel
{
    protected $middleware = [
        TrustProxies::class,
        HandleCors::class,
        Http\Middleware\PreventRequestsDuringMaintenance::class,
        Http\Middleware\ValidatePostSize::class,
        Http\Middleware\TrimStrings::class,
        Http\Middleware\ConvertEmptyStringsToNull::class,
    ];

    protected $middlewareGroups = [
        'web' => [
            EncryptCookies::class,
            AddQueuedCookiesToResponse::class,
            StartSession::class,
            ShareErrorsFromSession::class,
            Http\Middleware\VerifyCsrfToken::class,
            SubstituteBindings::class,
        ],
        'api' => [ThrottleRequests::class . ':api', SubstituteBindings::class],
    ];
}
