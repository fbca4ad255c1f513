<?php

// What the scripts of the differential test share.

function reply(mixed $value): void
{
    header('Content-Type: application/json');
    echo json_encode($value, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE);
}

function reply_with_route(): void
{
    $names = ['SCRIPT_NAME', 'SCRIPT_FILENAME', 'PATH_INFO', 'PHP_SELF', 'REQUEST_URI', 'QUERY_STRING'];
    reply(array_intersect_key($_SERVER, array_flip($names)) + ['cwd' => getcwd()]);
}

// A file in the directory that the test made for this exchange.
function scratch(string $name): string
{
    return $_GET['scratch'] . '/' . $name;
}

// Tells the test something after the response has gone. It never sees half a note.
function leave_note(string $name, mixed $value): void
{
    file_put_contents(scratch("$name.part"), json_encode($value));
    rename(scratch("$name.part"), scratch($name));
}

// Holds the script until the test creates the file.
function wait_for(string $name): void
{
    $deadline = time() + 10;
    while (!file_exists(scratch($name))) {
        if (time() > $deadline) {
            throw new RuntimeException("the test never created $name");
        }
        usleep(2000);
    }
}

// Sends what was printed, past php.ini's output_buffering.
function send_now(string $text): void
{
    if (!headers_sent() && !isset($_GET['buffering'])) {
        header('X-Accel-Buffering: no'); // Or nginx would hold it back.
    }
    echo $text;
    while (ob_get_level() > 0) {
        ob_end_flush();
    }
    flush();
}
