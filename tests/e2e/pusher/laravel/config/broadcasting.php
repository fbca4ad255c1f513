<?php

return [
    'default' => 'pusher',
    'connections' => [
        'pusher' => [
            'driver' => 'pusher',
            'app_id' => env('PUSHER_APP_ID'),
            'key' => env('PUSHER_APP_KEY'),
            'secret' => env('PUSHER_APP_SECRET'),
            'options' => ['host' => env('PUSHER_HOST'), 'port' => env('PUSHER_PORT'), 'scheme' => 'http'],
        ],
    ],
];
