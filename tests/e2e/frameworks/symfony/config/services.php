<?php

use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;

return static function (ContainerConfigurator $container): void {
    $container->extension('framework', [
        'secret' => '%env(APP_SECRET)%',
        'csrf_protection' => true,
        'http_cache' => false,
        'router' => ['utf8' => true],
        'session' => [
            'storage_factory_id' => 'session.storage.factory.native',
            'handler_id' => 'session.handler.native_file',
            'save_path' => '%kernel.project_dir%/var/sessions',
        ],
    ]);
    $container->extension('twig', ['globals' => ['title' => '%env(APP_TITLE)%']]);
    $container->services()->set(App\Controller\BoardController::class)->autowire()->autoconfigure();
};
