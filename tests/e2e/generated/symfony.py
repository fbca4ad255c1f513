"""Writes a Symfony project."""

from collections.abc import Sequence

from tests.e2e.generated.behaviour import Files, Place, Step
from tests.e2e.generated.catalogue import COMMON
from tests.e2e.generated.framework import (
    Framework,
    code_in,
    has,
    index_additions,
    numbered,
    php,
)
from tests.e2e.generated.symfony_catalogue import OLD_INDEX, SYMFONY_ONLY, TWIG
from tests.harness import Site
from tests.harness.symfony import deploy_symfony

# The body of a class for each place. CODE is the step's.
_BUNDLES = {
    Place.REGISTER: "function __construct() { CODE }",
    Place.BOOT: "function boot(): void { $container = $this->container; CODE }",
}
_SERVICES = {
    Place.SERVICE: "function __construct($container) { CODE }",
    Place.LAZY: "function __construct($container) { CODE }",
    Place.LISTENER_CONSTRUCTOR: """function __construct($container) { CODE }
        function __invoke() {}""",
    Place.LISTENER: """function __construct(private $container) {}
        function __invoke() { $container = $this->container; CODE }""",
}

_KERNEL = r"""namespace App;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;
class Kernel extends \Symfony\Component\HttpKernel\Kernel {
    use \Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
    protected function configureContainer(ContainerConfigurator $container): void {
        $container->import('../config/services.php');
    }
    protected function configureRoutes(RoutingConfigurator $routes): void {
        $routes->add('home', '/')->controller(Page::class);
        $routes->add('about', '/{_locale}/about')->controller(Page::class);
    }
}"""
_PAGE = r"""namespace App;
use Symfony\Component\HttpFoundation\{JsonResponse, Request};
class Page {
    function __construct(private $container) {}
    function __invoke(Request $request) {
        $container = $this->container;
        LAZY
        require dirname(__DIR__) . '/page.php';
        return new JsonResponse([
            'request' => [$request->getMethod(), $request->getUri()],
            'input' => $request->query->all() + $request->request->all(),
            'link' => $container->get('router')->generate('about', [], 0),
            'locale' => $request->getLocale(),
            'notes' => \Notes::$all,
        ]);
    }
}"""
_CONFIG = r"""use Symfony\Component\DependencyInjection\Loader\Configurator;
return static function (Configurator\ContainerConfigurator $container): void {
    $container->extension('framework', [
        'secret' => '%env(APP_SECRET)%',
        'http_method_override' => false,
        'router' => ['utf8' => true],
        'session' => [
            'storage_factory_id' => 'session.storage.factory.native',
            'handler_id' => 'session.handler.native_file',
            'save_path' => '%kernel.project_dir%/var/sessions',
        ],
    ]);
    $container->parameters()->set('query', '%env(default::QUERY_STRING)%');
    $add = fn ($class) => $container->services()->set($class, $class)->public()
        ->args([Configurator\service('service_container')]);
    $add(App\Page::class);
    SERVICES
};"""
_LISTENS = "->tag('kernel.event_listener', ['event' => 'kernel.request'])"

_INDEX = r"""use App\Kernel;
ADDITIONS
require_once dirname(__DIR__).'/vendor/autoload_runtime.php';
return function (array $context) {
    BOOTSTRAP
    return new Kernel($context['APP_ENV'], (bool) $context['APP_DEBUG']);
};"""
_OLD_INDEX = r"""use App\Kernel;
use Symfony\Component\Dotenv\Dotenv;
use Symfony\Component\HttpFoundation\Request;
ADDITIONS
require dirname(__DIR__).'/vendor/autoload.php';
(new Dotenv())->bootEnv(dirname(__DIR__).'/.env');
BOOTSTRAP
$kernel = new Kernel($_SERVER['APP_ENV'], (bool) $_SERVER['APP_DEBUG']);
$request = Request::createFromGlobals();
$response = $kernel->handle($request);
$response->send();
$kernel->terminate($request, $response);"""


def _install(site: Site) -> None:
    deploy_symfony(site)
    # Symfony 7 needs it for the secret, and Debian's autoloaders leave it out.
    with (site.directory / "libraries.php").open("a") as libraries:
        libraries.write("require_once 'Symfony/Component/String/autoload.php';\n")


def _class(name: str, declaration: str) -> Files:
    return {f"classes/{name}.php": php(f"class {name} {declaration}")}


def _bundle(name: str, place: Place, code: str) -> Files:
    body = _BUNDLES[place].replace("CODE", code)
    return _class(
        name, rf"extends Symfony\Component\HttpKernel\Bundle\Bundle {{{body}}}"
    )


def _own_files(steps: Sequence[Step]) -> Files:
    files: dict[str, str] = {}
    bundles = [r"Symfony\Bundle\FrameworkBundle\FrameworkBundle"]
    if has(TWIG, steps):
        bundles.append(r"Symfony\Bundle\TwigBundle\TwigBundle")
    services, lazy = "", ""
    for name, place, code in numbered(steps):
        if place in _BUNDLES:
            files |= _bundle(name, place, code)
            bundles.append(name)
        elif place in _SERVICES:
            files |= _class(name, "{" + _SERVICES[place].replace("CODE", code) + "}")
            listens = place in (Place.LISTENER, Place.LISTENER_CONSTRUCTOR)
            services += f"$add('{name}'){_LISTENS * listens};"
        if place == Place.SERVICE:
            files |= _bundle(f"{name}User", Place.BOOT, f"$container->get('{name}');")
            bundles.append(f"{name}User")
        elif place == Place.LAZY:
            lazy += f"$container->get('{name}');"
    enabled = ", ".join(f"{name}::class => ['all' => true]" for name in bundles)
    index = _OLD_INDEX if has(OLD_INDEX, steps) else _INDEX
    index = index.replace("ADDITIONS", index_additions(steps))
    return files | {
        "src/Kernel.php": php(_KERNEL),
        "src/Page.php": php(_PAGE.replace("LAZY", lazy)),
        "config/services.php": php(_CONFIG.replace("SERVICES", services)),
        "config/bundles.php": php(code_in(Place.CONFIG, steps), f"return [{enabled}];"),
        "public/index.php": php(
            index.replace("BOOTSTRAP", code_in(Place.BOOTSTRAP, steps))
        ),
    }


SYMFONY = Framework(
    name="symfony",
    catalogue=[*COMMON, *SYMFONY_ONLY],
    places=[
        *(Place.INDEX, Place.GUARD, Place.HELPERS, Place.BOOTSTRAP, Place.CONFIG),
        *_BUNDLES,
        *_SERVICES,
    ],
    storage="var/data",
    autoloader="libraries.php",
    install=_install,
    own_files=_own_files,
)
