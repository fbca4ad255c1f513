<?php

header('X-Replaced: first');
header('X-Replaced: second');
header('X-Removed: soon');
header_remove('X-Removed');
header_remove('X-Powered-By');
@header("X-Split: one\r\nX-Injected: two");
setcookie('plain', 'a b');
setcookie('strict', 'c', ['path' => '/x', 'httponly' => true, 'samesite' => 'Strict']);
setrawcookie('raw', 'd%20e');
header_register_callback(fn () => header('X-Callback: ran'));

echo headers_sent() ? 'sent' : 'open';
while (ob_get_level() > 0) {
    ob_end_flush();
}
flush();
echo headers_sent() ? ' sent' : ' open';
@header('X-Late: ignored');
