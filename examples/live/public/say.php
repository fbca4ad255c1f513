<?php

declare(strict_types=1);

$text = $_POST['text'] ?? '';
if (!is_string($text) || preg_match('/^.{1,500}$/uD', $text) !== 1) {
    http_response_code(400);
    exit("Send one line of up to 500 characters as text.\n");
}

// The worker is free as soon as this returns, however many pages are listening.
$id = velocity_publish('chat', json_encode(['text' => $text, 'at' => date(DATE_ATOM)]));
http_response_code($id === false ? 503 : 204);
