<?php

require __DIR__ . '/lib/support.php';

// Each server makes its own id.
$masked = fn ($all, $name) => array_replace($all, [$name => strlen($all[$name])]);
$_SERVER = $masked($_SERVER, 'HTTP_X_REQUEST_ID');

reply([
    'getallheaders' => $masked(getallheaders(), 'X-Request-Id'),
    'apache_request_headers' => $masked(apache_request_headers(), 'X-Request-Id'),
    'variables' => array_filter($_SERVER, fn ($name) => str_starts_with($name, 'HTTP_'), ARRAY_FILTER_USE_KEY),
    'proxy' => [$_SERVER['HTTP_PROXY'] ?? false, $_ENV['HTTP_PROXY'] ?? false, getenv('HTTP_PROXY')],
]);
