<?php

// Runs before each ready warm-up, and holds what they share.

namespace Velocity\Warmup;

/** The root, or the nearest of the two directories above it, that holds the file `$marker`. */
function find_project(string $marker, string $application): string
{
    $root = $_SERVER['DOCUMENT_ROOT'];
    foreach ([$root, dirname($root), dirname($root, 2)] as $directory) {
        if (@is_file("$directory/$marker")) { // Quiet outside open_basedir.
            return $directory;
        }
    }
    throw new \RuntimeException(
        "found no $application: $marker is neither in $root nor in the two directories above it; check --root"
    );
}

/** A project's composer.json, or nothing. */
function read_manifest(string $project): array
{
    $file = "$project/composer.json";

    return is_file($file) ? (array) json_decode(file_get_contents($file), true) : [];
}

/** Registers the project's autoloader, and returns its vendor directory. */
function load_autoloader(string $project): string
{
    $vendor = read_manifest($project)['config']['vendor-dir'] ?? 'vendor';
    $vendor = str_starts_with($vendor, '/') ? $vendor : "$project/$vendor";
    if (!is_file("$vendor/autoload.php")) {
        throw new \RuntimeException("$vendor/autoload.php is missing; run composer install");
    }
    // autoload.php itself stays unloaded, since scripts use what their require_once of it returns.
    if (preg_match('/(ComposerAutoloaderInit\w+)::getLoader/', file_get_contents("$vendor/autoload.php"), $found)) {
        require_once "$vendor/composer/autoload_real.php";
        $found[1]::getLoader();
    } else {
        require_once "$vendor/autoload.php";
    }

    return $vendor;
}

/**
 * Whether a front controller calls only `$stock`, and has no means of its own to answer or to look
 * at the request. Any other, such as one that admits only some addresses, must run in each request.
 */
function is_stock(string $index, array $stock, int $includes): bool
{
    $source = php_strip_whitespace($index);
    preg_match_all('/(\w+)\s*\(/', $source, $calls);
    $isStock = !array_diff($calls[1], $stock, ['declare'])
        && !preg_match('/\b(exit|die|echo|print)\b|(?<!array )\$(_[A-Z]+|context)\b(?!\[.APP_\w+.\])/', $source)
        && preg_match_all('/\b(require|include)/', $source) <= $includes;
    if (!$isStock) {
        error_log("$index has additions, so it runs in each request and only classes are warm");
    }

    return $isStock;
}

// What a library sets up once for each process would otherwise be set up by every request.
(static function (): void {
    date('r');
    new \DateTime('1 January 2000', new \DateTimeZone('UTC'));
    preg_match('/\w/u', 'é'); // Makes the stack of PCRE's JIT.
    if (extension_loaded('openssl')) {
        foreach (['aes-128-cbc', 'aes-256-cbc'] as $cipher) {
            openssl_encrypt('', $cipher, 'key', 0, str_repeat('0', 16));
        }
        foreach (['aes-128-gcm', 'aes-256-gcm'] as $cipher) {
            openssl_encrypt('', $cipher, 'key', 0, str_repeat('0', 12), $tag);
        }
        foreach (['sha1', 'sha256', 'sha384', 'sha512'] as $digest) {
            openssl_digest('', $digest);
        }
        openssl_random_pseudo_bytes(1);
    }
    if (extension_loaded('iconv')) {
        @iconv('UTF-8', 'ASCII//TRANSLIT', 'é'); // Reads glibc's table of converters.
    }
})();
