<?php

use App\Events\MessageSent;
use Illuminate\Broadcasting\Channel;
use Illuminate\Broadcasting\PresenceChannel;
use Illuminate\Broadcasting\PrivateChannel;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\Route;

Route::view('/', 'chat');

Route::post('/news', function (Request $request): void {
    broadcast(new MessageSent(new Channel('news'), $request->input('text')));
});
Route::post('/inbox/{name}', function (Request $request, string $name): void {
    broadcast(new MessageSent(new PrivateChannel("inbox.$name"), $request->input('text')));
});
Route::post('/room', function (Request $request): void {
    broadcast(new MessageSent(new PresenceChannel('room'), $request->input('text')))->toOthers();
});
