<?php

require_once dirname(__DIR__) . '/vendor/autoload.php';

$kernel = new App\Kernel('prod', false);
$request = Symfony\Component\HttpFoundation\Request::createFromGlobals();
$kernel->terminate($request, $kernel->handle($request)->send());
