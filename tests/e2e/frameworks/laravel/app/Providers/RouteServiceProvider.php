<?php

namespace App\Providers;

use Illuminate\Foundation\Support\Providers;
use Illuminate\Support\Facades\Route;

class RouteServiceProvider extends Providers\RouteServiceProvider
{
    public function boot(): void
    {
        $this->routes(function (): void {
            Route::prefix('api')->group(base_path('routes/api.php'));
            Route::middleware('web')->group(base_path('routes/web.php'));
        });
    }
}
