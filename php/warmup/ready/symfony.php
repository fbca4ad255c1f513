<?php

// Boots Symfony 5.4 to 7, and returns what is left of its public/index.php. Where a booted kernel
// would change the application's behaviour, only the autoloader is warm and index.php runs.

namespace Velocity\Warmup;

use Symfony\Component\Dotenv\Dotenv;
use Symfony\Component\EventDispatcher\EventDispatcher;
use Symfony\Component\HttpFoundation\JsonResponse;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\RequestStack;
use Symfony\Component\HttpKernel\Controller\ControllerResolver;
use Symfony\Component\HttpKernel\EventListener;
use Symfony\Component\HttpKernel\HttpKernel;
use Symfony\Component\HttpKernel\KernelEvents;
use Symfony\Component\HttpKernel\KernelInterface;
use Symfony\Component\Routing;
use Symfony\Component\Runtime\SymfonyRuntime;

function load_dotenv(string $file): void
{
    if (class_exists(Dotenv::class) && array_filter([$file, "$file.dist", "$file.local.php"], 'is_file')) {
        (new Dotenv())->bootEnv($file);
    }
    $_SERVER['APP_ENV'] ??= $_ENV['APP_ENV'] ?? 'dev';
    $_SERVER['APP_DEBUG'] ??= $_ENV['APP_DEBUG'] ?? $_SERVER['APP_ENV'] !== 'prod';
}

/** Leaves no variable behind, since in debug mode each request reads the files again. */
function is_debug(string $dotenv): bool
{
    $before = [$_SERVER, $_ENV];
    load_dotenv($dotenv);
    $debug = filter_var($_SERVER['APP_DEBUG'], FILTER_VALIDATE_BOOL);
    [$_SERVER, $_ENV] = $before;

    return $debug;
}

/**
 * PHP looks up what a function calls when it first runs. So this takes the framework through a
 * request, with a kernel of its own that has none of the application's code.
 */
function rehearse(): void
{
    $routes = new Routing\RouteCollection();
    $controller = static fn (Request $request, string $name) => new JsonResponse([$request->query->get($name)]);
    $routes->add('page', new Routing\Route('/{name}'));
    $compiled = (new Routing\Matcher\Dumper\CompiledUrlMatcherDumper($routes))->getCompiledRoutes();
    $matcher = new Routing\Matcher\CompiledUrlMatcher($compiled, new Routing\RequestContext());
    $requests = new RequestStack();
    $events = new EventDispatcher();
    $events->addSubscriber(new EventListener\RouterListener($matcher, $requests));
    $events->addSubscriber(new EventListener\LocaleListener($requests));
    $events->addSubscriber(new EventListener\ValidateRequestListener());
    $events->addSubscriber(new EventListener\ResponseListener('UTF-8'));
    $events->addListener(KernelEvents::REQUEST, static fn ($event) => $event->getRequest()->attributes->set('_controller', $controller));
    $kernel = new HttpKernel($events, new ControllerResolver(), $requests);

    $request = Request::create('/page');
    try {
        $response = $kernel->handle($request);
    } catch (\Exception) {
        return; // As when index.php trusts only its own hosts.
    }
    $kernel->terminate($request, $response);
    (string) $response;
}

/** Boots the kernel and makes the services of every request. Returns what begins a request. */
function boot_kernel(KernelInterface $kernel): \Closure
{
    rehearse();
    $kernel->boot();
    $container = $kernel->getContainer();
    if ($container->has('http_cache')) {
        $kernel->shutdown(); // A booted kernel goes around its cache.

        return static fn () => null;
    }
    array_map([$container, 'get'], array_filter(['http_kernel', 'translator'], [$container, 'has']));
    $router = $container->has('router') ? $container->get('router') : null;
    if ($router instanceof Routing\Router) {
        $router->getMatcher();
        $router->getGenerator();
    }
    $events = [
        KernelEvents::REQUEST, KernelEvents::CONTROLLER, KernelEvents::CONTROLLER_ARGUMENTS,
        KernelEvents::RESPONSE, KernelEvents::FINISH_REQUEST, KernelEvents::TERMINATE,
    ];
    array_map([$container->get('event_dispatcher'), 'getListeners'], $events);
    foreach ($container->initialized('doctrine') ? $container->get('doctrine')->getConnections() : [] as $connection) {
        $connection->close();
    }

    // Services draw again what is particular to a request, such as the id in a log's lines.
    $resetter = $container->has('services_resetter') ? $container->get('services_resetter') : null;

    return static fn () => $resetter?->reset();
}

/** The container loads services from its directory, which people delete to clear the cache. */
function watch_cache(KernelInterface $kernel): \Closure
{
    $directory = $kernel->getBuildDir();
    $files = preg_grep('~^' . preg_quote(realpath($directory) . '/Container', '~') . '~', get_included_files());
    $file = reset($files);

    return static fn (): bool => $file === false || is_file($file);
}

/** Does what vendor/autoload_runtime.php does, in two halves. */
function warm_runtime(string $index, string $vendor, array $options): \Closure
{
    require_once "$vendor/autoload.php"; // So that autoload_runtime.php returns at once.
    $factory = (static fn () => require $index)();
    if (!is_callable($factory)) {
        throw new \RuntimeException("$index does not return a function, as symfony/runtime expects");
    }
    $class = $_SERVER['APP_RUNTIME'] ?? $_ENV['APP_RUNTIME'] ?? $options['class'] ?? SymfonyRuntime::class;
    $given = $_SERVER['APP_RUNTIME_OPTIONS'] ?? $_ENV['APP_RUNTIME_OPTIONS'] ?? [];
    $runtime = new $class((is_string($given) ? json_decode($given, true) : $given) + $options);
    $create = static function () use ($runtime, $factory): ?object {
        [$callable, $arguments] = $runtime->getResolver($factory)->resolve();

        return $callable(...$arguments);
    };

    // Any other parameter is a part of the request.
    $parameters = array_column((new \ReflectionFunction(\Closure::fromCallable($factory)))->getParameters(), 'name');
    $kernel = array_diff($parameters, ['context']) ? null : $create();
    if (!$kernel instanceof KernelInterface || $kernel->isDebug()) {
        return static fn () => $runtime->getRunner($create())->run();
    }
    $begin = boot_kernel($kernel);
    $hasCache = watch_cache($kernel);
    $runtime->getRunner($kernel);

    return static function () use ($runtime, $kernel, $begin, $hasCache, $create): void {
        if ($hasCache()) {
            $begin();
        } else {
            $kernel = $create();
        }
        $runtime->getRunner($kernel)->run();
    };
}

/** Whether a front controller from before symfony/runtime calls only what Symfony's own does. */
function is_stock_front_controller(string $source): bool
{
    preg_match_all('/(\w+)\s*\(/', $source, $calls);
    $stock = ['dirname', 'Dotenv', 'bootEnv', 'if', 'umask', 'enable', 'Kernel', 'createFromGlobals', 'handle', 'send', 'terminate'];

    return !array_diff($calls[1], $stock)
        && str_contains($source, 'use App\Kernel;')
        && str_contains($source, "new Kernel(\$_SERVER['APP_ENV'], (bool) \$_SERVER['APP_DEBUG'])")
        && preg_match_all('/\b(require|include|if)/', $source) <= 2
        && str_contains($source, 'bootEnv');
}

function warm_front_controller(string $dotenv): \Closure
{
    load_dotenv($dotenv);
    $kernel = new \App\Kernel($_SERVER['APP_ENV'], false);
    $begin = boot_kernel($kernel);
    $hasCache = watch_cache($kernel);

    return static function () use ($kernel, $begin, $hasCache): void {
        if ($hasCache()) {
            $begin();
        } else {
            $kernel = new \App\Kernel($kernel->getEnvironment(), false);
        }
        $request = Request::createFromGlobals();
        $response = $kernel->handle($request);
        $response->send();
        $kernel->terminate($request, $response);
    };
}

return (static function (): ?\Closure {
    $project = find_project('config/bundles.php', 'Symfony application');
    $index = $_SERVER['DOCUMENT_ROOT'] . '/index.php';
    if (!is_file($index)) {
        throw new \RuntimeException("$index is missing; --root must be the application's public directory");
    }
    $vendor = load_autoloader($project);
    $options = ['project_dir' => $project] + (read_manifest($project)['extra']['runtime'] ?? []);
    $dotenv = "$project/" . ($options['dotenv_path'] ?? '.env');
    if (is_debug($dotenv)) {
        return null; // Booting is when Symfony refreshes its cache.
    }
    $source = php_strip_whitespace($index);
    if (str_contains($source, 'autoload_runtime.php')) {
        $stock = ['dirname', 'function', 'fn', 'Kernel'];

        return is_stock($index, $stock, 1) ? warm_runtime($index, $vendor, $options) : null;
    }

    return is_stock_front_controller($source) ? warm_front_controller($dotenv) : null;
})();
