<?php

// Boots Laravel 8 to 12, and returns what is left of its public/index.php.

namespace Velocity\Warmup;

use Illuminate\Config\Repository;
use Illuminate\Container\Container;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Cookie\Middleware\EncryptCookies;
use Illuminate\Encryption\Encrypter;
use Illuminate\Events\Dispatcher;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap\LoadConfiguration;
use Illuminate\Foundation\Http\Middleware;
use Illuminate\Http\Request;
use Illuminate\Routing;
use Illuminate\Session\Middleware\StartSession;
use Illuminate\Session\SessionManager;
use Symfony\Component\HttpFoundation;

// The end of a request writes to every object, so each one that is kept has a small price.
const KEPT_ROUTES_MAX = 300;

/** The request that providers see while they boot. It turns into each real one, as some keep it. */
final class BootRequest
{
    private const BAGS = ['server', 'headers', 'attributes'];

    public Request $request;
    private Request $untouched;
    private array $changes = [];
    private \Closure $overwrite;

    public function __construct()
    {
        $this->request = Request::create('/');
        $this->untouched = clone $this->request;
        $this->overwrite = \Closure::bind(function (Request $real): void {
            foreach (get_object_vars($real) as $name => $value) {
                $this->$name = $value;
            }
        }, $this->request, HttpFoundation\Request::class);
    }

    /** So that an address that a provider makes has the application's own host. */
    public function moveTo(string $url): void
    {
        $this->untouched = Request::create($url);
        ($this->overwrite)(clone $this->untouched);
    }

    /** Providers write to it too, most often to force HTTPS. */
    public function noteChanges(): void
    {
        foreach (self::BAGS as $bag) {
            $before = $this->untouched->$bag->all();
            foreach ($this->request->$bag->all() as $name => $value) {
                if ($value !== ($before[$name] ?? null)) {
                    $this->changes[] = [$bag, $name, $value];
                }
            }
        }
    }

    public function becomeReal(): Request
    {
        ($this->overwrite)(Request::capture());
        foreach ($this->changes as [$bag, $name, $value]) {
            $this->request->$bag->set($name, $value);
        }

        return $this->request;
    }
}

/** Managers only: middleware may still change the settings from which their drivers are made. */
function resolve_services(Application $app): void
{
    foreach (['cookie', 'files', 'session', 'url', 'view', 'encrypter'] as $service) {
        if ($app->bound($service)) {
            $app->make($service);
        }
    }
}

/** Laravel makes and compiles a cached route anew each time that it is matched or linked to. */
function keep_cached_routes(Routing\Router $router): void
{
    $kept = new class ($router->getRoutes()) extends Routing\CompiledRouteCollection {
        private array $made = [];

        public function __construct(parent $cached)
        {
            foreach (get_object_vars($cached) as $name => $value) {
                $this->$name = $value;
            }
            foreach (array_slice(array_keys($this->attributes), 0, KEPT_ROUTES_MAX) as $name) {
                $this->made[$name] = parent::getByName($name);
                compile_route($this->made[$name]);
            }
        }

        public function getByName($name)
        {
            return $this->made[$name] ?? parent::getByName($name);
        }
    };
    (function () use ($kept): void {
        $this->container->instance('routes', $this->routes = $kept);
    })->call($router);
}

function compile_route(Routing\Route $route): void
{
    (fn () => $this->compileRoute())->call($route);
    $route->parameterNames();
}

function compile_routes(Routing\Router $router): void
{
    $routes = $router->getRoutes();
    if ($routes::class === Routing\CompiledRouteCollection::class) {
        keep_cached_routes($router);
    } else {
        array_map(__NAMESPACE__ . '\compile_route', $routes->getRoutes());
    }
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
        'lottery' => [0, 1], 'path' => '/', 'domain' => null,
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
            ->through([Middleware\TrimStrings::class, Middleware\ConvertEmptyStringsToNull::class])
            ->then(static fn (Request $passed) => $router->dispatch($passed));
        (new Routing\UrlGenerator($router->getRoutes(), $request))->route('page', 'html');
    }
}

/** Closes what providers opened. Each request connects again when it first needs to. */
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

/** The token of a session that a provider started would be every new visitor's. */
function forget_tokens(Application $app): void
{
    foreach ($app->resolved('session') ? $app['session']->getDrivers() : [] as $session) {
        $session->forget('_token');
    }
}

return (static function (): ?\Closure {
    $project = find_project('bootstrap/app.php', 'Laravel application');
    load_autoloader($project);
    $index = $_SERVER['DOCUMENT_ROOT'] . '/index.php';
    $stock = [
        'define', 'microtime', 'if', 'file_exists', 'is_file', 'dirname', 'make', 'tap', 'capture', 'handle',
        'handleRequest', 'send', 'terminate',
    ];
    if (is_file($index) && !is_stock($index, $stock, 3)) {
        return null;
    }
    $app = require "$project/bootstrap/app.php";
    if (!$app instanceof Application) {
        throw new \RuntimeException("$project/bootstrap/app.php does not return a Laravel application");
    }
    $kernel = $app->make(Kernel::class);
    Request::enableHttpMethodParameterOverride();
    $boot = new BootRequest();
    $app->instance('request', $boot->request);
    $app->afterBootstrapping(LoadConfiguration::class, static fn () => $boot->moveTo($app['config']['app.url'] ?: '/'));
    $kernel->bootstrap();
    $boot->noteChanges();

    // These only save time. A request does whatever they could not, and reports its own faults.
    $savings = [
        static fn () => compile_routes($app['router']),
        static fn () => resolve_services($app),
        static fn () => $app->bound('view') && $app['view']->getEngineResolver()->resolve('blade'),
        static fn () => rehearse(),
    ];
    foreach ($savings as $saving) {
        try {
            $saving();
        } catch (\Throwable $fault) {
            error_log("The Laravel warm-up skips a step: {$fault->getMessage()}");
        }
    }
    close_connections($app);
    forget_tokens($app);

    $maintenance = $app->storagePath() . '/framework/maintenance.php';

    return static function () use ($kernel, $boot, $maintenance): void {
        defined('LARAVEL_START') || define('LARAVEL_START', microtime(true));
        if (file_exists($maintenance)) {
            require $maintenance;
        }
        $request = $boot->becomeReal();
        $response = $kernel->handle($request);
        $response->send();
        $kernel->terminate($request, $response);
    };
})();
