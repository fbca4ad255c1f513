<?php

// WordPress's boot reads the request from its first lines, and plugins may replace its functions.
// It also loads most files with a plain `require`, which would declare their contents twice. So only
// the classes that it loads with `require_once` can be loaded ahead.

namespace Velocity\Warmup;

(static function (): void {
    $root = $_SERVER['DOCUMENT_ROOT'];
    // The core may have a directory of its own.
    $settings = is_file("$root/wp-settings.php") ? "$root/wp-settings.php" : glob("$root/*/wp-settings.php")[0] ?? null;
    if ($settings === null) {
        throw new \RuntimeException("found no WordPress: wp-settings.php is neither in $root nor in a directory of it; check --root");
    }
    foreach (['locale', 'locale-switcher', 'textdomain-registry'] as $name) {
        $file = "/class-wp-$name.php";
        if (str_contains(file_get_contents($settings), "require_once ABSPATH . WPINC . '$file'")) {
            require_once dirname($settings) . "/wp-includes$file";
        }
    }
    timezone_identifiers_list();
})();
