<?php

// php resident.php PROJECT PROCESSES: boots Laravel once and answers GET requests on loopback, with
// nothing reset between them. It is a yardstick for bench/run compare, and unfit to serve anyone.

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;

function answer(Kernel $kernel, string $head): string
{
    $lines = explode("\r\n", rtrim($head));
    [$method, $target, $protocol] = explode(' ', array_shift($lines));
    $server = ['REQUEST_METHOD' => $method, 'REQUEST_URI' => $target, 'SERVER_PROTOCOL' => $protocol];
    foreach ($lines as $line) {
        [$name, $value] = explode(': ', $line, 2);
        $server['HTTP_' . strtoupper(strtr($name, '-', '_'))] = $value;
    }
    $request = new Request(server: $server);
    $response = $kernel->handle($request);
    $response->headers->set('Content-Length', (string) strlen($response->getContent()));
    $kernel->terminate($request, $response);

    return (string) $response;
}

function serve(Kernel $kernel, mixed $listener): never
{
    $sockets = [$listener];
    while (true) {
        $ready = $sockets;
        stream_select($ready, $none, $none, null);
        foreach ($ready as $key => $socket) {
            if ($socket === $listener) {
                $sockets[] = stream_socket_accept($listener);
            } elseif ($head = @fread($socket, 8192)) { // On loopback a small head arrives whole.
                @fwrite($socket, answer($kernel, $head));
            } else {
                unset($sockets[$key]);
            }
        }
    }
}

[, $project, $processes] = $argv;
require "$project/vendor/autoload.php";
$kernel = (require "$project/bootstrap/app.php")->make(Kernel::class);

// A listener each, so that the kernel spreads the connections.
$context = stream_context_create(['socket' => ['so_reuseport' => true, 'backlog' => 1024]]);
$address = '127.0.0.1:0';
for ($started = 0; $started < $processes; ++$started) {
    $listener = stream_socket_server("tcp://$address", context: $context);
    $address = stream_socket_get_name($listener, false);
    if (pcntl_fork() === 0) {
        serve($kernel, $listener);
    }
}
echo 'Listening on port ', parse_url("tcp://$address", PHP_URL_PORT), "\n";
pcntl_wait($status);
