<?php

return [
    'default' => env('DB_CONNECTION'),
    'migrations' => 'migrations',
    'connections' => [
        'mariadb' => [
            'driver' => 'mysql',
            'unix_socket' => env('DB_SOCKET'),
            'database' => env('DB_DATABASE'),
            'username' => env('DB_USERNAME'),
            'password' => env('DB_PASSWORD'),
            'charset' => 'utf8mb4',
            'strict' => true,
        ],
    ],
];
