<?php

declare(strict_types=1);

/** As much of beanstalkd's protocol as a producer and a worker need. */
final class Beanstalk
{
    /** @var resource */
    private $socket;

    /** Connects to $BEANSTALKD, which is HOST:PORT. */
    public function __construct()
    {
        $address = getenv('BEANSTALKD') ?: '127.0.0.1:11300';
        $this->socket = @stream_socket_client("tcp://$address", $code, $reason, 5)
            ?: throw new RuntimeException("cannot reach beanstalkd at $address: $reason");
    }

    /** A worker has $seconds for the message, after which another gets it. Returns its id. */
    public function put(string $body, int $seconds = 60): int
    {
        return (int) $this->ask("put 1024 0 $seconds " . strlen($body) . "\r\n$body", 'INSERTED')[1];
    }

    /** @return array{int, string}|null The id and the body, unless none came within $seconds. */
    public function reserve(int $seconds): ?array
    {
        $reply = $this->ask("reserve-with-timeout $seconds", 'RESERVED', 'TIMED_OUT');
        if ($reply[0] === 'TIMED_OUT') {
            return null;
        }
        $bytes = (int) $reply[2] + strlen("\r\n");
        $body = (string) stream_get_contents($this->socket, $bytes);
        if (strlen($body) !== $bytes) {
            throw new RuntimeException('beanstalkd closed the connection');
        }
        return [(int) $reply[1], substr($body, 0, -2)];
    }

    public function delete(int $id): void
    {
        $this->ask("delete $id", 'DELETED');
    }

    /** @return list<string> The words of the reply, which must start with one of $expected. */
    private function ask(string $command, string ...$expected): array
    {
        fwrite($this->socket, "$command\r\n");
        $line = rtrim((string) fgets($this->socket));
        $words = explode(' ', $line);
        if (!in_array($words[0], $expected, true)) {
            throw new RuntimeException($line === '' ? 'beanstalkd did not answer' : "beanstalkd said $line");
        }
        return $words;
    }
}
