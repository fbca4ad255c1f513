<?php

namespace App\Http\Controllers;

use Illuminate\Http\Request;

class GreetingController
{
    public function __invoke(Request $request, string $name): array
    {
        return ['greeting' => $request->input('word', 'Hello') . ", $name"];
    }
}
