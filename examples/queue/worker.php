<?php

// Appends each message to the file that is its argument, as a line of JSON.

declare(strict_types=1);

require __DIR__ . '/Beanstalk.php';

const EXIT_RESTART = 98;
const EXIT_STOP = 99;
const MESSAGES_PER_PROCESS = 200;

if ($argc !== 2) {
    fwrite(STDERR, "usage: worker.php FILE\n");
    exit(EXIT_STOP);
}

// The handler only takes note, so the message in hand gets finished.
$stopping = false;
pcntl_async_signals(true);
foreach ([SIGTERM, SIGINT] as $signal) {
    pcntl_signal($signal, function () use (&$stopping): void {
        $stopping = true;
    });
}

$queue = new Beanstalk();
for ($handled = 0; !$stopping && $handled < MESSAGES_PER_PROCESS;) {
    $message = $queue->reserve(seconds: 1);
    if ($message === null) {
        continue;
    }
    [$id, $text] = $message;
    $line = json_encode(['id' => $id, 'text' => $text], JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
    file_put_contents($argv[1], $line, FILE_APPEND) ?: throw new RuntimeException("cannot write $argv[1]");
    // Only now: if this process dies earlier, beanstalkd gives the message to another.
    $queue->delete($id);
    $handled++;
}

echo "handled $handled messages\n";
exit($stopping ? EXIT_STOP : EXIT_RESTART);
