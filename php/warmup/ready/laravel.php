<?php

// What the server must know to keep the pure part of the boot of Laravel 8 to 13.

namespace Velocity\Warmup;

use Illuminate\Config\Repository;
use Illuminate\Container\Container;
use Illuminate\Cookie\Middleware\EncryptCookies;
use Illuminate\Encryption\Encrypter;
use Illuminate\Events\Dispatcher;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Http\Kernel;
use Illuminate\Foundation\Http\Middleware;
use Illuminate\Http\Request;
use Illuminate\Routing;
use Illuminate\Session\Middleware\StartSession;
use Illuminate\Session\SessionManager;
use Illuminate\Support\Facades\Facade;
use Illuminate\Support\Pluralizer;
use Illuminate\Support\ServiceProvider;
use Sentry\Laravel\Tracing\Middleware as SentryMiddleware;
use Symfony\Component\HttpFoundation;

// Each one that is kept costs the warm-up time and memory.
const KEPT_ROUTES_MAX = 300;

/** Laravel makes and compiles a cached route when it is matched or linked to. */
function keep_cached_routes(Routing\Router $router): void
{
    $kept = new class ($router->getRoutes()) extends Routing\CompiledRouteCollection {
        /** @var array<string, Routing\Route> */
        private array $made = [];

        public function __construct(parent $cached)
        {
            foreach (get_object_vars($cached) as $name => $value) {
                $this->$name = $value;
            }
            foreach (array_slice(array_keys($this->attributes), 0, KEPT_ROUTES_MAX) as $name) {
                $route = $this->made[$name] = parent::getByName($name);
                $route->compiled = $route->toSymfonyRoute()->compile();
                $route->parameterNames();
            }
        }

        /** Older versions give a new one each time. */
        public function getByName(mixed $name): ?Routing\Route
        {
            return isset($this->made[$name]) && !isset($this->nameCache) ? clone $this->made[$name] : parent::getByName($name);
        }
    };
    (function () use ($kept): void {
        $this->container->instance('routes', $this->routes = $kept);
    })->call($router);
}

/** Laravel compiles any other route when it first tries it. One that middleware has changed by then is compiled again. */
function compile_routes(Routing\RouteCollection $routes): void
{
    $check = new class () {
        /** @var array<int, array{string, mixed, array<string, string>}> */
        private array $sources = [];

        public function compile(Routing\Route $route): void
        {
            $route->compiled = $route->toSymfonyRoute()->compile();
            $this->sources[spl_object_id($route)] = [$route->uri, $route->action['domain'] ?? null, $route->wheres];
        }

        public function matches(Routing\Route $route): bool
        {
            $source = $this->sources[spl_object_id($route)] ?? null;
            if ($source !== null && $source !== [$route->uri, $route->action['domain'] ?? null, $route->wheres]) {
                $this->compile($route);
            }

            return true;
        }
    };
    array_map($check->compile(...), $routes->getRoutes());
    Routing\Route::$validators = [$check, ...Routing\Route::getValidators()];
}

final class RehearsalController
{
    public function __invoke(Request $request, string $format): array|string
    {
        return $format === 'json' ? [$request->input('word')] : $format;
    }
}

/**
 * PHP looks up what a function calls when it first runs. So this takes the framework through two
 * requests, with a router, a key and a session of its own, and none of the application's code.
 */
function rehearse(): void
{
    $container = new Container();
    $container->instance(\Illuminate\Contracts\Container\Container::class, $container);
    $container->instance('config', new Repository(['session' => [
        'driver' => 'array', 'cookie' => 'rehearsal', 'lifetime' => 1, 'expire_on_close' => false,
        'lottery' => [0, 1], 'path' => '/', 'domain' => null, 'secure' => false,
    ]]));
    $container->instance('cookies', new EncryptCookies(new Encrypter(random_bytes(32), 'AES-256-CBC')));
    $container->instance('sessions', new StartSession(new SessionManager($container)));
    $router = new Routing\Router(new Dispatcher($container), $container);
    $router->middlewareGroup('web', ['cookies', 'sessions']);
    $router->get('/{format}', RehearsalController::class)->middleware('web')->name('page');
    $router->setCompiledRoutes($router->getRoutes()->compile());

    foreach (['/json', '/html'] as $path) {
        $request = Request::createFromBase(HttpFoundation\Request::create($path));
        $container->instance(Request::class, $request);
        (string) (new Routing\Pipeline($container))
            ->send($request)
            ->through([Middleware\TransformsRequest::class])
            ->then(static fn (Request $passed) => $router->dispatch($passed));
        (new Routing\UrlGenerator($router->getRoutes(), $request))->route('page', 'html');
    }
    // Eloquent names its tables with this. Laravel drops the rules if a request picks another language.
    Pluralizer::inflector();
}

/** Runs `$work` where neither facades nor helpers can reach the application. */
function in_isolation(\Closure $work): void
{
    \Closure::bind(static function () use ($work): void {
        $before = [Facade::$app, Facade::$resolvedInstance, Container::getInstance()];
        [Facade::$app, Facade::$resolvedInstance] = [null, []];
        Container::setInstance(null);
        $work();
        [Facade::$app, Facade::$resolvedInstance] = $before;
        Container::setInstance($before[2]);
    }, null, Facade::class)();
}

/** Closes what trusted providers opened. Each request connects again when it first needs to. */
function close_connections(Application $app): void
{
    foreach ($app->resolved('db') ? $app['db']->getConnections() : [] as $name => $connection) {
        if ($connection->getRawPdo() instanceof \PDO || $connection->getRawReadPdo() instanceof \PDO) {
            $connection->setPdo(static fn () => $app['db']->reconnect($name)->getPdo());
            $connection->setReadPdo(static fn () => $app['db']->reconnect($name)->getReadPdo());
        }
    }
    foreach ($app->resolved('redis') ? $app['redis']->connections() ?? [] : [] as $name => $connection) {
        $connection->disconnect();
        $app['redis']->purge($name);
    }
}

final class LaravelBoot extends Boot
{
    private const MAINTENANCE = 'storage/framework/maintenance.php';

    public function __construct()
    {
        $project = find_project('bootstrap/app.php', 'Laravel application');
        require_front_controller();
        parent::__construct($project, [self::MAINTENANCE => 'code', 'storage' => 'data']);
        $this->method = Kernel::class . '::bootstrap';
        $this->steps = [ServiceProvider::class];
        $this->answers[] = 'Illuminate\Http\Exceptions\HttpResponseException';
        array_push(
            $this->deferred,
            [Request::class . '::capture', ''],
            ['now', Kernel::class . '::handle'],
            [SentryMiddleware::class . '::setBootedTimestamp', ''],
        );
        // It only names the HTML elements of dump().
        $this->harmless = [['Symfony\Component\VarDumper\Dumper\HtmlDumper::__construct', 'mt_rand()']];
        $this->cacheBuilders = [
            'Illuminate\Foundation\PackageManifest::build',
            'Illuminate\Foundation\ProviderRepository::compileManifest',
        ];
        $this->hints = [
            [Routing\UrlGenerator::class . '::asset', 'asset() is pure once ASSET_URL is set.'],
            ['Illuminate\Database\Connection::run', 'That begins a database query.'],
        ];
        // The boot may have found a cache in the warm-up, and load it only in the request.
        foreach (['config', 'events', 'routes-v7'] as $cache) {
            $this->guards[] = "$project/bootstrap/cache/$cache.php";
        }
        $this->guards[] = "$project/" . self::MAINTENANCE;
    }

    public function prepare(array $objects, bool $isWhole): void
    {
        parent::prepare($objects, $isWhole);
        foreach (instances(Kernel::class, $objects) as $kernel) {
            $start = method_exists($kernel, 'requestStartedAt') ? $kernel->requestStartedAt() : null;
            if ($start !== null) {
                $this->refreshers[] = static fn () => $start->__construct('now', $start->getTimezone());
            }
        }
        foreach (instances(SentryMiddleware::class, $objects) as $middleware) {
            $this->refreshers[] = $middleware->setBootedTimestamp(...);
        }
        // A trusted provider may have made it remember a host.
        foreach (instances(Routing\UrlGenerator::class, $objects) as $urls) {
            (function (): void {
                $this->cachedRoot = $this->cachedScheme = null;
            })->call($urls);
        }
        foreach ($isWhole ? instances(Routing\Router::class, $objects) : [] as $router) {
            try_to(static fn () => match ($router->getRoutes()::class) {
                Routing\RouteCollection::class => compile_routes($router->getRoutes()),
                Routing\CompiledRouteCollection::class => keep_cached_routes($router),
                default => null,
            });
        }
        foreach (instances(Application::class, $objects) as $app) {
            close_connections($app);
            // It declares classes that the rest of a boot could still replace.
            if ($isWhole) {
                in_isolation(static fn () => try_to(rehearse(...)));
            }
        }
    }
}

return new LaravelBoot();
