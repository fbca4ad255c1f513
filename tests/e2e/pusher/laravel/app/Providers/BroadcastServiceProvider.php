<?php

namespace App\Providers;

use Illuminate\Auth\GenericUser;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\Auth;
use Illuminate\Support\Facades\Broadcast;
use Illuminate\Support\ServiceProvider;

class BroadcastServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $this->app->register(\Illuminate\Broadcasting\BroadcastServiceProvider::class);
        require_once base_path('pusher/autoload.php');
    }

    public function boot(): void
    {
        // A browser's tabs share their cookies, so a header tells their users apart.
        Auth::viaRequest('header', function (Request $request): GenericUser {
            $name = $request->header('X-User');
            return new GenericUser(['id' => ['ann' => 1, 'bob' => 2][$name], 'name' => $name]);
        });

        Broadcast::routes();
        Broadcast::channel('inbox.{name}', fn (GenericUser $user, string $name): bool => $user->name === $name);
        Broadcast::channel('room', fn (GenericUser $user): array => ['name' => $user->name]);
    }
}
