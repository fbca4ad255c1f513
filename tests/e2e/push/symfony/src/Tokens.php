<?php

namespace App;

use Symfony\Component\Mercure\Jwt\TokenFactoryInterface;

/** In place of the component's own factory, whose library Debian 12 lacks. */
final class Tokens implements TokenFactoryInterface
{
    public function __construct(private string $key)
    {
    }

    public function create(?array $subscribe = [], ?array $publish = [], array $additionalClaims = []): string
    {
        $encode = static fn (string $bytes): string => rtrim(strtr(base64_encode($bytes), '+/', '-_'), '=');
        $claims = ['mercure' => compact('subscribe', 'publish'), 'exp' => time() + 3600];
        $text = $encode('{"typ":"JWT","alg":"HS256"}') . '.' . $encode(json_encode($claims));

        return $text . '.' . $encode(hash_hmac('sha256', $text, $this->key, true));
    }
}
