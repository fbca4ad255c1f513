<?php

use App\Http\Controllers\GreetingController;
use Illuminate\Support\Facades\Route;

Route::match(['get', 'put'], '/greetings/{name}', GreetingController::class);
