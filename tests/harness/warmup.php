<?php

// The warm-up of the rewind and fork variants. It leaves state of several kinds, none of which a
// test's script can see unless it knows the names.

final class WarmService
{
    public static array $kept = [];
}

WarmService::$kept = [
    'closure' => static fn (): int => 1,
    'file' => fopen('/etc/passwd', 'r'),
    'large' => str_repeat('w', 3 << 20),
    'matched' => preg_match('/warm (\w+)/', 'warm up'),
    'random' => mt_rand(),
];
