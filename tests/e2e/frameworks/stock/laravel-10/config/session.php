<?php

return [
    'driver' => env('SESSION_DRIVER'),
    'table' => 'sessions',
    'lifetime' => 120,
    'expire_on_close' => false,
    'lottery' => [2, 100],
    'cookie' => 'guestbook_session',
    'path' => '/',
    'domain' => env('SESSION_DOMAIN'),
    'secure' => env('SESSION_SECURE_COOKIE'),
    'same_site' => 'lax',
];
