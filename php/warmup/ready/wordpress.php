<?php

// WordPress's boot reads the request from its first lines, and plugins may replace its functions.
// Not even a class can be loaded ahead: a second WordPress below the root, such as a staging copy,
// would declare it again. What is left is PHP's own state, and the expressions that are learned.

namespace Velocity\Warmup;

(static function (): void {
    $root = $_SERVER['DOCUMENT_ROOT'];
    // The core may have a directory of its own.
    if (!is_file("$root/wp-settings.php") && !glob("$root/*/wp-settings.php")) {
        throw new \RuntimeException("found no WordPress: wp-settings.php is neither in $root nor in a directory of it; check --root");
    }
    timezone_identifiers_list();
})();
