<?php

// Registers Composer's autoloader, and loads the project's own classes from its class map. Those of
// libraries, most of which no request uses, are left to be learned from traffic.

namespace Velocity\Warmup;

const CLASSES_MAX = 2000;
const TRIALS_MAX = 20;

// Prints each class that loads, and stops at one that does anything else.
const TRIAL = <<<'PHP'
    require $argv[1];
    $classes = explode("\n", stream_get_contents(STDIN));
    set_error_handler(static fn () => error_reporting() & E_WARNING ? exit : true);
    foreach ($classes as $class) {
        class_exists($class);
        fwrite(STDOUT, "loaded $class\n");
    }
    PHP;

/** False for a file that runs code, which must happen in the request that asks for it. */
function only_declares(string $file): bool
{
    $openers = [T_NAMESPACE, T_USE, T_DECLARE, T_ATTRIBUTE, T_ABSTRACT, T_FINAL, T_CLASS, T_INTERFACE, T_TRAIT];
    $depth = 0;
    $atStart = true;
    foreach (\PhpToken::tokenize(file_get_contents($file)) as $token) {
        if ($token->isIgnorable() || $token->is(T_CLOSE_TAG)) {
            continue;
        }
        if ($atStart && !$token->is([...$openers, 'readonly', 'enum', ';'])) {
            return false;
        }
        $depth += (int) $token->is(['{', '${']) - (int) $token->is('}');
        $atStart = $depth === 0 && $token->is([';', '}']);
    }

    return true;
}

function own_classes(string $vendor): array
{
    $map = "$vendor/composer/autoload_classmap.php";
    $libraries = realpath($vendor) . '/';
    $classes = [];
    foreach (is_file($map) ? require $map : [] as $class => $file) {
        $isOwn = !str_starts_with($file, $libraries) && !preg_match('/(^|\\\\)Tests?\\\\/', $class);
        if ($isOwn && count($classes) < CLASSES_MAX && is_file($file) && only_declares($file)) {
            $classes[] = $class;
        }
    }

    return $classes;
}

/** How many of `$classes`, from the first on, load in a process of their own. */
function count_loadable(string $vendor, array $classes): int
{
    $command = [PHP_BINARY, '-d', 'error_reporting=-1', '-d', 'log_errors=0', '-r', TRIAL, "$vendor/autoload.php"];
    $process = @proc_open($command, [['pipe', 'r'], ['pipe', 'w'], ['file', '/dev/null', 'w']], $pipes);
    if ($process === false) {
        return 0;
    }
    @fwrite($pipes[0], implode("\n", $classes));
    fclose($pipes[0]);
    $loaded = preg_match_all('/^loaded /m', stream_get_contents($pipes[1]));
    proc_close($process);

    return $loaded;
}

/** A missing trait or a wrong signature is a fatal error, which only another process can survive. */
function loadable(string $vendor, array $classes): array
{
    $good = 0;
    for ($trial = 0; $trial < TRIALS_MAX && $good < count($classes); ++$trial) {
        $good = count_loadable($vendor, $classes);
        array_splice($classes, $good, 1);
    }

    return array_slice($classes, 0, $good);
}

function load_autoloader(string $vendor): void
{
    // autoload.php itself stays unloaded, since scripts use what their require_once of it returns.
    if (preg_match('/(ComposerAutoloaderInit\w+)::getLoader/', file_get_contents("$vendor/autoload.php"), $found)) {
        require_once "$vendor/composer/autoload_real.php";
        $found[1]::getLoader();
    } else {
        require_once "$vendor/autoload.php";
    }
}

final class ComposerBoot extends Boot
{
    public function __construct()
    {
        parent::__construct(find_project('composer.json', 'Composer project'));
        $this->deferred = [];
        $this->code = fn () => load_autoloader($this->vendor);
    }

    public function prepare(array $objects, bool $isWhole): void
    {
        parent::prepare($objects, $isWhole);
        // The trial of the classes would run what was found impure.
        if ($isWhole && function_exists('proc_open') && extension_loaded('tokenizer')) {
            foreach (loadable($this->vendor, own_classes($this->vendor)) as $class) {
                class_exists($class);
            }
        }
    }
}

return new ComposerBoot();
