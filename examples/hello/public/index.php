<?php

// The front controller: every path that is not a file arrives here.

declare(strict_types=1);

function render(string $view, array $values): void
{
    extract($values);
    require __DIR__ . "/../views/$view.php";
}

function escape(string $text): string
{
    return htmlspecialchars($text, ENT_QUOTES | ENT_SUBSTITUTE);
}

function greet(): void
{
    $name = is_string($_GET['name'] ?? null) ? trim($_GET['name']) : '';
    $opcache = function_exists('opcache_get_status') && opcache_get_status(false) !== false;
    render('home', [
        'name' => $name,
        'facts' => [
            'Server' => $_SERVER['SERVER_SOFTWARE'],
            'PHP' => PHP_VERSION,
            'OPcache' => $opcache ? 'on' : 'off',
            'Worker' => 'process ' . getmypid(),
        ],
    ]);
}

// Server-sent events: each flush() reaches the client at once.
function count_down(): void
{
    header('Content-Type: text/event-stream');
    while (ob_get_level() > 0) {
        ob_end_flush();
    }
    foreach (['3', '2', '1'] as $count) {
        echo "data: $count\n\n";
        flush();
        usleep(400_000);
    }
    echo "event: done\ndata: Lift-off!\n\n";
}

function not_found(): void
{
    http_response_code(404);
    header('Content-Type: text/plain');
    echo "There is no such page.\n";
}

match (explode('?', $_SERVER['REQUEST_URI'])[0]) {
    '/', '/index.php' => greet(),
    '/countdown' => count_down(),
    default => not_found(),
};
