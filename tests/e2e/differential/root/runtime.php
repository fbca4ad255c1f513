<?php

require __DIR__ . '/lib/support.php';

reply([
    'sapi' => [PHP_SAPI, php_sapi_name()],
    'version' => PHP_VERSION,
    'opcache' => opcache_get_status(false)['opcache_enabled'],
    'cached' => opcache_is_script_cached(__FILE__),
    'console_constants' => defined('STDIN'),
    'functions' => array_filter(
        ['fastcgi_finish_request', 'getallheaders', 'apache_request_headers', 'dl', 'cli_set_process_title'],
        'function_exists'
    ),
]);
