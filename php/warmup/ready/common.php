<?php

// Runs before each ready warm-up, and holds what they share.

namespace Velocity\Warmup;

use Composer\Autoload\ClassLoader;
use Sentry\Tracing\PropagationContext;
use Symfony\Component\HttpFoundation\Request;

/**
 * What a ready warm-up knows about its framework. The server runs the front controller in a trial,
 * then again as far as the trial found it pure, and then calls prepare(), finish() and, in each
 * request, refresh(). A method is named as "Class::method", by the class that declares it.
 */
abstract class Boot
{
    /** The boot has ended when this method, or one that overrides it, returns. */
    public string $method = '';

    /** @var list<string> The classes whose methods and closures are the boot's steps. */
    public array $steps = [];

    /** @var list<string> Exceptions by which a boot answers. Any other means that it is broken. */
    public array $answers = ['Symfony\Component\HttpKernel\Exception\HttpExceptionInterface'];

    /**
     * @var list<array{string, string}> Methods, each with the one that must call it or '', that may
     *     read the request, the clock or a random source. The boot may hold the object that one
     *     returns or works on, but not read it, and each request must refresh that object.
     */
    public array $deferred = [['Sentry\Tracing\PropagationContext::fromDefaults', '']];

    /** @var list<array{string, string}> Methods, each with an operation that decides no answer. */
    public array $harmless = [];

    /** @var list<array{string, string}> Methods, each with a global that is dead once it begins. */
    public array $spentGlobals = [];

    /** @var list<string> Methods that write a cache in the first boot. The trial lets them. */
    public array $cacheBuilders = [];

    /**
     * @var list<array{string, 'code'|'data'}> Patterns of paths, of which the first match decides.
     *     Data is outside state. Code, and whatever matches none, is watched for changes.
     */
    public array $places = [];

    /** @var list<array{string, string}> Functions, each with advice for when it is to blame. */
    public array $hints = [];

    /** @var list<string> Files whose change the very next request must notice. */
    public array $guards = [];

    /** @var list<\Closure(): mixed> */
    protected array $refreshers = [];

    protected readonly string $vendor;

    private ?ClassLoader $spareLoader = null;

    /** @param array<string, 'code'|'data'> $places Patterns below the project. */
    public function __construct(protected readonly string $project, array $places = [])
    {
        $this->vendor = find_vendor($project);
        $literal = static fn (string $path): string => addcslashes($path, '\\*?[');
        foreach ($places as $pattern => $kind) {
            $this->places[] = ["{$literal($project)}/$pattern", $kind];
            // Releases often share such a directory, by a link.
            $target = @realpath("$project/$pattern");
            if ($target !== false) {
                $this->places[] = [$literal($target), $kind];
            }
        }
        $this->places[] = [$literal($project), 'code'];
        foreach (['/proc', '/sys', '/dev', '/tmp', '/var/tmp', sys_get_temp_dir()] as $directory) {
            $this->places[] = [$literal($directory), 'data'];
        }
    }

    /** @param list<object> $objects All that are alive. */
    public function prepare(array $objects, bool $isWhole): void
    {
        if (!instances(ClassLoader::class, array_filter(array_column(array_filter(spl_autoload_functions(), 'is_array'), 0), 'is_object'))) {
            $this->spareLoader = make_loader($this->vendor);
            $this->spareLoader?->register();
        }
        $captured = array_filter(
            instances(Request::class, $objects),
            static fn (Request $request): bool => $request->server->has('SCRIPT_FILENAME')
        );
        array_push($this->refreshers, ...array_map(recapture(...), $captured));
        foreach (instances(PropagationContext::class, $objects) as $context) {
            $overwrite = overwriter($context, PropagationContext::class);
            $this->refreshers[] = static fn () => $overwrite(PropagationContext::fromDefaults());
        }
    }

    final public function finish(): void
    {
        $this->spareLoader?->unregister();
    }

    final public function refresh(): void
    {
        foreach ($this->refreshers as $refresher) {
            $refresher();
        }
    }
}

/**
 * @template T of object
 * @param class-string<T> $class
 * @param array<object> $objects
 * @return list<T>
 */
function instances(string $class, array $objects): array
{
    return array_values(array_filter($objects, static fn (object $each): bool => $each instanceof $class));
}

/**
 * Others hold `$target`, so it must take on another's properties and cannot be replaced.
 *
 * @return \Closure(object): void
 */
function overwriter(object $target, string $scope): \Closure
{
    return \Closure::bind(static function (object $source) use ($target): void {
        foreach (get_object_vars($source) as $name => $value) {
            $target->$name = $value;
        }
    }, null, $scope);
}

/** @return \Closure(): void What turns a request that the boot captured into the real one. */
function recapture(Request $request): \Closure
{
    $overwrite = overwriter($request, Request::class);
    $capture = method_exists($request, 'capture') ? $request::capture(...) : $request::createFromGlobals(...);
    // Settings that the boot has loaded since are no part of the request.
    $later = array_diff_key($_SERVER, $request->server->all());

    return static function () use ($overwrite, $capture, $later): void {
        $server = $_SERVER;
        $_SERVER = $later ? array_diff_key($server, $later) : $server;
        $overwrite($capture());
        $_SERVER = $server;
    };
}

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

function require_front_controller(): void
{
    $index = $_SERVER['DOCUMENT_ROOT'] . '/index.php';
    if (!is_file($index)) {
        throw new \RuntimeException("$index is missing; --root must be the application's public directory");
    }
}

function find_vendor(string $project): string
{
    $manifest = is_file("$project/composer.json") ? json_decode(file_get_contents("$project/composer.json"), true) : [];
    $vendor = $manifest['config']['vendor-dir'] ?? 'vendor';
    $vendor = str_starts_with($vendor, '/') ? $vendor : "$project/$vendor";
    if (!is_file("$vendor/autoload.php")) {
        throw new \RuntimeException("$vendor/autoload.php is missing; run composer install");
    }

    return $vendor;
}

/** For warming classes before the application has a loader. It runs none of Composer's "files". */
function make_loader(string $vendor): ?ClassLoader
{
    if (!is_file("$vendor/composer/autoload_psr4.php")) {
        return null;
    }
    class_exists(ClassLoader::class, false) || require "$vendor/composer/ClassLoader.php";
    $loader = new ClassLoader();
    $loader->addClassMap(require "$vendor/composer/autoload_classmap.php");
    foreach (require "$vendor/composer/autoload_psr4.php" as $prefix => $directories) {
        $loader->setPsr4($prefix, $directories);
    }

    return $loader;
}

/** For work that only saves time. A request does whatever it could not, and reports its own faults. */
function try_to(\Closure $work): void
{
    try {
        $work();
    } catch (\Throwable $fault) {
        error_log("The warm-up skips a step: {$fault->getMessage()}");
    }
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
