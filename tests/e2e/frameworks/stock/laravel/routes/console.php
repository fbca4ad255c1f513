<?php

use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\DB;

Artisan::command('visitors', fn () => $this->line(DB::table('sessions')->count()));
