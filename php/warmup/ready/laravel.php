<?php

// Boots Laravel 8 to 12, and returns what is left of its public/index.php.

namespace Velocity\Warmup;

use Illuminate\Container\Container;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Events\Dispatcher;
use Illuminate\Foundation\Application;
use Illuminate\Http\Request;
use Illuminate\Routing;
use Symfony\Component\HttpFoundation;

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
    foreach (['cookie', 'encrypter', 'files', 'session', 'url', 'view'] as $service) {
        try {
            $app->make($service);
        } catch (\Throwable) {
            // The application does without it, or hears of the fault when it asks.
        }
    }
}

/** Matching compiles a route. Cached routes are made anew by each request. */
function compile_routes(Routing\Router $router): void
{
    $routes = $router->getRoutes();
    if ($routes instanceof Routing\RouteCollection) {
        $request = Request::create('/');
        foreach ($routes->getRoutes() as $route) {
            $route->matches($request);
        }
    }
}

/** Takes the framework through a request, on a router of its own that has none of the application. */
function rehearse_routing(): void
{
    $container = new Container();
    if (interface_exists(Routing\Contracts\CallableDispatcher::class)) {
        $container->bind(Routing\Contracts\CallableDispatcher::class, static fn () => new Routing\CallableDispatcher($container));
    }
    $router = new Routing\Router(new Dispatcher($container), $container);
    $router->get('/{format}', static fn (string $format) => $format === 'json' ? [$format] : $format);
    foreach (['/json', '/html'] as $path) {
        (string) $router->dispatch(Request::createFromBase(HttpFoundation\Request::create($path)));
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

return (static function (): \Closure {
    $project = find_project('bootstrap/app.php', 'Laravel application');
    load_autoloader($project);
    $app = require "$project/bootstrap/app.php";
    if (!$app instanceof Application) {
        throw new \RuntimeException("$project/bootstrap/app.php does not return a Laravel application");
    }
    $kernel = $app->make(Kernel::class);
    Request::enableHttpMethodParameterOverride();
    $boot = new BootRequest();
    $app->instance('request', $boot->request);
    $app->afterBootstrapping(
        \Illuminate\Foundation\Bootstrap\LoadConfiguration::class,
        static fn () => $boot->moveTo($app['config']['app.url'] ?: '/')
    );
    $kernel->bootstrap();
    $boot->noteChanges();

    resolve_services($app);
    compile_routes($app['router']);
    rehearse_routing();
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
