<?php

require __DIR__ . '/lib/support.php';

function through_pipes(array|string $command, string $input = ''): array
{
    $process = proc_open($command, [['pipe', 'r'], ['pipe', 'w'], ['pipe', 'w']], $pipes);
    fwrite($pipes[0], $input);
    fclose($pipes[0]);
    return [stream_get_contents($pipes[1]), stream_get_contents($pipes[2]), proc_close($process)];
}

function killed(): array
{
    $process = proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w']], $pipes);
    // The echo shows that cat has replaced the copy of PHP, with its signal handlers.
    fwrite($pipes[0], "ready\n");
    fgets($pipes[1]);
    proc_terminate($process);
    while (($status = proc_get_status($process))['running']) {
        usleep(1000);
    }
    return [$status['signaled'], $status['termsig']];
}

reply(match ($_GET['case']) {
    'exec' => [exec('echo one; echo two; exit 3', $lines, $code), $lines, $code],
    'success' => [exec('true', $lines, $code), $code],
    'not-found' => [exec('no-such-program 2>/dev/null', $lines, $code), $code],
    'shell_exec' => shell_exec('echo one'),
    'popen' => pclose(popen('exit 5', 'r')),
    'proc_open' => through_pipes('cat; echo problem >&2; exit 7', 'fed'),
    'terminated' => killed(),
    'standard-input' => shell_exec('wc -c'),
    'blocked-signals' => through_pipes(['grep', 'SigBlk', '/proc/self/status'])[0],
    'ignored-signals' => through_pipes(['grep', 'SigIgn', '/proc/self/status'])[0],
    'sockets' => substr_count(shell_exec('ls -l /proc/self/fd/'), 'socket:'),
    'php-binary' => through_pipes([PHP_BINARY, '-r', 'echo PHP_SAPI, " ", PHP_VERSION; exit(4);']),
});
