<?php

// What the server must know to keep the pure part of the boot of Symfony 5.4 to 7.

namespace Velocity\Warmup;

use Doctrine\DBAL\Connection;
use Monolog\Processor\UidProcessor;
use Symfony\Component\EventDispatcher\EventDispatcher;
use Symfony\Component\HttpFoundation\JsonResponse;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\RequestStack;
use Symfony\Component\HttpKernel\Bundle\Bundle;
use Symfony\Component\HttpKernel\Controller\ControllerResolver;
use Symfony\Component\HttpKernel\EventListener;
use Symfony\Component\HttpKernel\HttpKernel;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\HttpKernel\KernelEvents;
use Symfony\Component\Routing;
use Symfony\Component\Runtime\SymfonyRuntime;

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

final class SymfonyBoot extends Boot
{
    public function __construct()
    {
        $project = find_project('config/bundles.php', 'Symfony application');
        require_front_controller();
        parent::__construct($project, ['var/cache/*/pools' => 'data', 'var/cache' => 'code', 'var' => 'data']);
        $this->method = Kernel::class . '::boot';
        $this->steps = [Bundle::class];
        array_push(
            $this->deferred,
            [Request::class . '::createFromGlobals', ''],
            [UidProcessor::class . '::__construct', ''],
        );
        // It looks for a command line's options.
        $runtime = SymfonyRuntime::class . '::__construct';
        $this->harmless = [[$runtime, '$_GET'], [$runtime, "\$_SERVER['argv']"], [$runtime, "\$_SERVER['QUERY_STRING']"]];
        // It holds the $context that index.php's function has been given.
        $this->spentGlobals = [[SymfonyRuntime::class . '::getRunner', 'args']];
        $this->cacheBuilders = [Kernel::class . '::initializeContainer'];
    }

    public function prepare(array $objects, bool $isWhole): void
    {
        parent::prepare($objects, $isWhole);
        // The container loads services from its directory, which people delete to clear the cache.
        $this->guards = array_slice(preg_grep('~/Container\w+/\w+Container\.php$~', get_included_files()), 0, 1);
        if ($_SERVER['APP_DEBUG'] ?? false) {
            $environment = $_SERVER['APP_ENV'] ?? 'dev';
            foreach (['', '.local', '.local.php', ".$environment", ".$environment.local"] as $suffix) {
                $this->guards[] = "$this->project/.env$suffix";
            }
        }
        foreach (instances(UidProcessor::class, $objects) as $processor) {
            $this->refreshers[] = $processor->reset(...);
        }
        // A trusted bundle may have opened it.
        foreach (instances(Connection::class, $objects) as $connection) {
            $connection->close();
        }
        if ($isWhole) {
            try_to(rehearse(...));
        }
    }
}

return new SymfonyBoot();
