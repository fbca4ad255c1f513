<?php

use App\Http\Controllers\GuestbookController;
use Illuminate\Support\Facades\Route;

Route::get('/', [GuestbookController::class, 'show'])->name('guestbook');
Route::post('/entries', [GuestbookController::class, 'sign'])->name('sign');
