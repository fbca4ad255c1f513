<?php

// Each event is made only when the browser has confirmed the one before.
header('Content-Type: text/event-stream');
while (ob_get_level() > 0) {
    ob_end_flush();
}
foreach ([1, 2, 3] as $event) {
    echo "data: $event\n\n";
    flush();
    while (!file_exists(__DIR__ . "/../scratch/seen-$event")) {
        usleep(2000);
    }
}
