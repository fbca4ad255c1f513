<?php

namespace App\Providers;

use Illuminate\Support\Facades\DB;
use Illuminate\Support\ServiceProvider;

/** An impure provider, which is registered only where a test or a benchmark asks for it. */
class SettingsServiceProvider extends ServiceProvider
{
    public function boot(): void
    {
        config(DB::table('settings')->pluck('value', 'name')->all());
    }
}
