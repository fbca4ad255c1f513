<?php

use App\Http\Controllers\ArticleController;
use App\Http\Controllers\GuestbookController;
use Illuminate\Support\Facades\Route;

Route::get('/articles/{id}', ArticleController::class)->name('article');
Route::post('/entries', [GuestbookController::class, 'sign'])->name('sign');
