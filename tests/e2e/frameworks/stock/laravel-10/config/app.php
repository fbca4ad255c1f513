<?php

use Illuminate\Foundation\Support\Providers;
use Illuminate\Support\Facades\Facade;
use Illuminate\Support\ServiceProvider;

return [
    'name' => env('APP_NAME'),
    'env' => env('APP_ENV'),
    'debug' => env('APP_DEBUG'),
    'url' => env('APP_URL'),
    'key' => env('APP_KEY'),
    'cipher' => 'AES-256-CBC',
    'timezone' => 'UTC',
    'locale' => 'en',
    'fallback_locale' => 'en',
    'aliases' => Facade::defaultAliases()->all(),
    'providers' => [
        ...ServiceProvider::defaultProviders()->toArray(),
        App\Providers\AppServiceProvider::class,
        Providers\AuthServiceProvider::class,
        Providers\EventServiceProvider::class,
        App\Providers\RouteServiceProvider::class,
    ],
];
