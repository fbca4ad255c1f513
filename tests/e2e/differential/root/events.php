<?php

require __DIR__ . '/lib/support.php';

header('Content-Type: text/event-stream');
foreach ([1, 2, 3] as $event) {
    send_now("data: $event\n\n");
    wait_for("seen-$event");
}
