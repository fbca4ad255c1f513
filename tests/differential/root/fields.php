<?php

require __DIR__ . '/lib/support.php';

reply([
    'getallheaders' => getallheaders(),
    'apache_request_headers' => apache_request_headers(),
    'variables' => array_filter($_SERVER, fn ($name) => str_starts_with($name, 'HTTP_'), ARRAY_FILTER_USE_KEY),
    'proxy' => [$_SERVER['HTTP_PROXY'] ?? false, $_ENV['HTTP_PROXY'] ?? false, getenv('HTTP_PROXY')],
]);
