<?php

namespace App;

use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpClient\HttpClient;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\HttpKernel;
use Symfony\Component\Mercure\Authorization;
use Symfony\Component\Mercure\Hub;
use Symfony\Component\Mercure\HubRegistry;
use Symfony\Component\Mercure\Jwt\FactoryTokenProvider;
use Symfony\Component\Mercure\Update;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

class Kernel extends HttpKernel\Kernel
{
    use MicroKernelTrait;

    private const PAGE = <<<'HTML'
        <!doctype html><title>Notices</title><link rel="icon" href="data:,"><ul></ul>
        <script>
        const events = new EventSource("/.well-known/mercure?topic=/notices/{id}");
        events.onopen = () => document.body.append(document.createElement("hr"));
        events.onmessage = ({ data }) => {
          document.querySelector("ul").appendChild(document.createElement("li")).innerText = data;
        };
        </script>
        HTML;

    public function registerBundles(): iterable
    {
        return [new FrameworkBundle()];
    }

    public function show(Request $request, string $user): Response
    {
        $authorization = new Authorization(new HubRegistry($this->hub($request)));
        $response = new Response(self::PAGE);
        $response->headers->setCookie($authorization->createCookie($request, ["/users/$user"]));

        return $response;
    }

    public function pin(Request $request): Response
    {
        $user = $request->query->get('for');
        $topics = $user === null ? '/notices/1' : ['/notices/1', "/users/$user"];

        return new Response($this->hub($request)->publish(new Update($topics, $request->getContent(), $user !== null)));
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', ['secret' => 'none', 'router' => ['utf8' => true]]);
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('board', '/boards/{user}')->controller('kernel::show');
        $routes->add('pin', '/notices')->controller('kernel::pin')->methods(['POST']);
    }

    private function hub(Request $request): Hub
    {
        $tokens = new Tokens($_SERVER['MERCURE_JWT_SECRET']);
        $url = $request->getSchemeAndHttpHost() . '/.well-known/mercure';
        // The test's certificate is self-signed.
        $client = HttpClient::create(['verify_peer' => false, 'verify_host' => false, 'no_proxy' => '*']);

        return new Hub($url, new FactoryTokenProvider($tokens, [], ['*']), $tokens, null, $client);
    }
}
