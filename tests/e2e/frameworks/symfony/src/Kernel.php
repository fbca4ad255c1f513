<?php

namespace App;

use App\Controller\BoardController;
use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpKernel;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

class Kernel extends HttpKernel\Kernel
{
    use MicroKernelTrait;

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->import('../config/services.php');
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('board', '/')->controller([BoardController::class, 'show'])->methods(['GET']);
        $routes->add('pin', '/notices')->controller([BoardController::class, 'pin'])->methods(['POST']);
        $routes->add('greeting', '/api/greetings/{name}')->controller([BoardController::class, 'greet']);
    }
}
