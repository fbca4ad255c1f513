<?php

// Answers as the query says.

foreach ($_GET['header'] ?? [] as $line) {
    header($line, false);
}
if (isset($_GET['code'])) {
    http_response_code((int) $_GET['code']);
}
echo $_GET['body'] ?? '';
