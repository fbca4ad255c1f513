<?php

require __DIR__ . '/lib/support.php';

ignore_user_abort((bool) $_GET['ignore']);
$reached_end = false;
register_shutdown_function(function () use (&$reached_end) {
    leave_note('ended', [
        'aborted' => connection_aborted(),
        'status' => connection_status(),
        'reached_end' => $reached_end,
    ]);
});

send_now('aborted: ' . connection_aborted() . "\n");
wait_for('gone');
// PHP learns of an abort only by writing.
for ($deadline = time() + 10; !connection_aborted() && time() < $deadline; usleep(2000)) {
    send_now("anyone there?\n");
}
$reached_end = true;
