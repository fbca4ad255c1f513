<?php

// An HTTP server for a framework that boots once, and answers GET requests on loopback. It is a
// yardstick for bench/run compare, and unfit to serve anyone.

use Symfony\Component\HttpFoundation\Response;

/** @return array<string, string> What $_SERVER would say of the request. */
function parse_head(string $head): array
{
    $lines = explode("\r\n", rtrim($head));
    [$method, $target, $protocol] = explode(' ', array_shift($lines));
    $server = [
        'REQUEST_METHOD' => $method,
        'REQUEST_URI' => $target,
        'SERVER_PROTOCOL' => $protocol,
        'REMOTE_ADDR' => '127.0.0.1',
    ];
    foreach ($lines as $line) {
        [$name, $value] = explode(': ', $line, 2);
        $server['HTTP_' . strtoupper(strtr($name, '-', '_'))] = $value;
    }

    return $server;
}

/** @param Closure(array<string, string>): Response $handle */
function run_worker(Closure $handle, mixed $listener): never
{
    $sockets = [$listener];
    while (true) {
        $ready = $sockets;
        stream_select($ready, $none, $none, null);
        foreach ($ready as $key => $socket) {
            if ($socket === $listener) {
                $sockets[] = stream_socket_accept($listener);
            } elseif ($head = @fread($socket, 8192)) { // On loopback a small head arrives whole.
                $response = $handle(parse_head($head));
                $response->headers->set('Content-Length', (string) strlen($response->getContent()));
                @fwrite($socket, (string) $response);
            } else {
                unset($sockets[$key]);
            }
        }
    }
}

/**
 * Each worker boots at its first request, so it has its own connection to the database, and keeps it.
 *
 * @param Closure(array<string, string>): Response $handle
 */
function serve(Closure $handle, int $workers): void
{
    // A listener each, so that the kernel spreads the connections.
    $context = stream_context_create(['socket' => ['so_reuseport' => true, 'backlog' => 1024]]);
    $address = '127.0.0.1:0';
    for ($started = 0; $started < $workers; ++$started) {
        $listener = stream_socket_server("tcp://$address", context: $context);
        $address = stream_socket_get_name($listener, false);
        if (pcntl_fork() === 0) {
            run_worker($handle, $listener);
        }
    }
    echo 'Listening on port ', parse_url("tcp://$address", PHP_URL_PORT), "\n";
    pcntl_wait($status);
}
