"""Behaviours of Symfony's bundles and listeners. `$container` is in scope."""

from tests.e2e.generated.behaviour import Place, impure, pure

_BOOT = (Place.BOOT, Place.SERVICE)
_LISTENERS = (Place.LISTENER_CONSTRUCTOR, Place.LISTENER)
_ANY = (*_BOOT, *_LISTENERS, Place.LAZY)
_REQUEST = r"Symfony\Component\HttpFoundation\Request"
_CURRENT = "$container->get('request_stack')->getCurrentRequest()"

OLD_INDEX = pure("has an index.php from before the runtime")
TWIG = pure("has TwigBundle")

SYMFONY_ONLY = [
    OLD_INDEX,
    TWIG,
    pure(
        "gets a .env.local in a deployment",
        page="note($_SERVER['APP_TITLE']);",
        deployed={".env.local": "APP_TITLE=Local\n"},
    ),
    pure(
        "has a second script that uses the runtime",
        files={
            "public/second.php": r"""<?php
            require_once dirname(__DIR__) . '/vendor/autoload_runtime.php';
            return fn (array $context) => new Symfony\Component\HttpFoundation\Response(
                json_encode([$context['QUERY_STRING'], Notes::$all]));"""
        },
        targets=["/second.php?lang=it"],
    ),
    pure(
        "reads a parameter",
        "note($container->getParameter('kernel.environment'));",
        places=_ANY,
    ),
    pure(
        "trusts a proxy",
        f"{_REQUEST}::setTrustedProxies(['127.0.0.1'], 0b11110);",
        places=_BOOT,
    ),
    pure(
        "adds a listener",
        """$container->get('event_dispatcher')->addListener('kernel.response',
            fn ($event) => $event->getResponse()->headers->set(
                'X-Host', $event->getRequest()->getHost()));""",
        places=_BOOT,
    ),
    pure(
        "holds the request stack",
        "keep('stack', $container->get('request_stack'));",
        places=_BOOT,
        page="note(kept('stack')->getCurrentRequest()->getUri());",
    ),
    pure("finds no request yet", f"note({_CURRENT} === null);", places=_BOOT),
    pure(
        "reads the request stack",
        f"note({_CURRENT}?->getUri());",
        places=(*_LISTENERS, Place.LAZY),
    ),
    pure(
        "negotiates the language",
        f"{_CURRENT}?->setLocale({_CURRENT}->getPreferredLanguage(['en', 'de']));",
        places=_LISTENERS,
    ),
    pure(
        "starts a session",
        page="$request->getSession()->set('seen', true);",
    ),
    impure(
        "captures a request of its own",
        f"note({_REQUEST}::createFromGlobals()->getHost());",
        places=(Place.BOOTSTRAP, Place.REGISTER, *_ANY),
    ),
    impure(
        "holds a request of its own",
        f"keep('own', {_REQUEST}::createFromGlobals());",
        places=(Place.BOOTSTRAP, Place.REGISTER, *_ANY),
        page="note(kept('own')->getUri());",
    ),
    impure(
        "reads the runtime's context",
        "note($context['HTTP_HOST'] ?? null);",
        places=(Place.BOOTSTRAP,),
    ),
    impure(
        "reads the query as an env parameter",
        "note($container->getParameter('query'));",
        places=_ANY,
    ),
    impure(
        "reads the cache",
        "note($container->get('cache.app')->getItem('latest')->get());",
        places=_ANY,
        page="""$cache = $container->get('cache.app');
        $cache->save($cache->getItem('latest')->set($_SERVER['HTTP_X_VISIT']));""",
    ),
]
