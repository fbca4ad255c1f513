<?php

// Stands in for pusher/pusher-php-server, which Debian lacks, as far as Laravel 8 uses it.

namespace Pusher;

class ApiErrorException extends \Exception
{
}

class Pusher
{
    public function __construct(
        private string $key,
        private string $secret,
        private string $id,
        private array $options,
    ) {
    }

    public function socket_auth(string $channel, string $socket): string
    {
        return json_encode(['auth' => "$this->key:" . $this->sign("$socket:$channel")]);
    }

    public function presence_auth(string $channel, string $socket, string $user, mixed $info): string
    {
        $member = json_encode(['user_id' => $user, 'user_info' => $info]);
        $signature = $this->sign("$socket:$channel:$member");
        return json_encode(['auth' => "$this->key:$signature", 'channel_data' => $member]);
    }

    public function trigger(array $channels, string $name, mixed $data, array $more): void
    {
        $body = json_encode(['name' => $name, 'channels' => $channels, 'data' => json_encode($data)] + $more);
        $path = "/apps/$this->id/events";
        $query = "auth_key=$this->key&auth_timestamp=" . time() . '&auth_version=1.0&body_md5=' . md5($body);
        $query .= '&auth_signature=' . $this->sign("POST\n$path\n$query");

        ['scheme' => $scheme, 'host' => $host, 'port' => $port] = $this->options;
        $request = ['method' => 'POST', 'header' => 'Content-Type: application/json', 'content' => $body];
        $context = stream_context_create(['http' => $request + ['ignore_errors' => true]]);
        $answer = file_get_contents("$scheme://$host:$port$path?$query", false, $context);
        if ($answer !== '{}') {
            throw new ApiErrorException($answer);
        }
    }

    private function sign(string $text): string
    {
        return hash_hmac('sha256', $text, $this->secret);
    }
}
