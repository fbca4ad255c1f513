"""Writes a Laravel project, in the shape that the installed version's skeleton has."""

import functools
import secrets
import subprocess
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
from tests.e2e.generated.laravel_catalogue import HTTPS_URL, LARAVEL_ONLY, OLD_INDEX
from tests.harness import Site
from tests.harness import php as programs

_FACADES = "Blade Cache Cookie DB Event Gate Log Route Schema URL View".split()
_IMPORTS = r"use Illuminate\Http\Request, Illuminate\Support\Str;" + "".join(
    rf"use Illuminate\Support\Facades\{name};" for name in _FACADES
)
_FRAMEWORK_PROVIDERS = [
    *(
        rf"Illuminate\{name}\{name}ServiceProvider"
        for name in "Auth Bus Cache Cookie Database Encryption Filesystem Queue".split()
        + "Session Translation Validation View".split()
    ),
    r"Illuminate\Hashing\HashServiceProvider",
    r"Illuminate\Foundation\Providers\ConsoleSupportServiceProvider",
    r"Illuminate\Foundation\Providers\FoundationServiceProvider",
]
_WEB = r"""[
    Illuminate\Cookie\Middleware\EncryptCookies::class,
    Illuminate\Cookie\Middleware\AddQueuedCookiesToResponse::class,
    Illuminate\Session\Middleware\StartSession::class,
]"""

# The body of a provider for each place. NAME is its class, and CODE the step's.
_DEFERRED = """function provides() { return ['NAME']; }
    function register() { $app = $this->app; $app->instance('NAME', 1); CODE }"""
_PROVIDERS = {
    Place.REGISTER: "function register() { $app = $this->app; CODE }",
    Place.BOOT: "function boot() { $app = $this->app; CODE }",
    Place.SERVICE: """function boot() {
        new class ($this->app) { function __construct($app) { CODE } };
    }""",
    Place.BOOTING: """function register() {
        $this->app->booting(function ($app) { CODE });
    }""",
    Place.BOOTED: "function boot() { $this->app->booted(function ($app) { CODE }); }",
    Place.NESTED: """function register() {
        $this->app->register(new class ($this->app) extends ServiceProvider {
            function boot() { $app = $this->app; CODE }
        });
    }""",
    Place.DEFERRED: _DEFERRED,
    Place.LAZY: _DEFERRED,
    Place.LISTENER: r"""function boot() {
        Event::listen(Illuminate\Routing\Events\RouteMatched::class, function () {
            $app = app(); CODE
        });
    }""",
}

_PAGE = r"""class GeneratedPage {
    function __invoke(Illuminate\Http\Request $request) {
        LAZY
        require base_path('page.php');
        return response()->view('page', ['facts' => json_encode([
            'request' => [$request->method(), $request->fullUrl(), $request->all()],
            'link' => url('/link'),
            'locale' => app()->getLocale(),
            'key' => md5(app('encrypter')->getKey()),
            'notes' => Notes::$all,
        ])]);
    }
}"""
_VIEW = "{!! $facts !!} {{ $brand ?? '' }} {{ $path ?? '' }} {{ $nonce ?? '' }} "
_VIEW += "{{ $date ?? '' }} @assets"

_CONFIG = {
    "auth": """[
        'defaults' => ['guard' => 'web'],
        'guards' => ['web' => ['driver' => 'session', 'provider' => 'users']],
        'providers' => ['users' => ['driver' => 'database', 'table' => 'users']],
    ]""",
    "cache": """[
        'default' => 'file',
        'stores' => ['file' => ['driver' => 'file', 'path' => 'STORAGE/cache']],
    ]""",
    "database": """['default' => 'sqlite', 'connections' => ['sqlite' => [
        'driver' => 'sqlite', 'database' => 'PROJECT/database/app.sqlite',
    ]]]""",
    "session": """[
        'driver' => 'file', 'files' => storage_path('sessions'), 'lottery' => [0, 1],
        'lifetime' => 120, 'expire_on_close' => false, 'encrypt' => false,
        'cookie' => 'session', 'path' => '/', 'domain' => null, 'secure' => null,
    ]""",
    "view": """[
        'paths' => [resource_path('views')],
        'compiled' => storage_path('framework/views'),
    ]""",
    "logging": r"""['default' => 'journal', 'channels' => ['journal' => [
        'driver' => 'single',
        'path' => 'STORAGE/journal',
        'formatter' => Monolog\Formatter\LineFormatter::class,
        'formatter_with' => ['format' => "%message%\n"],
    ]]]""",
}

_MAINTENANCE = """$down = __DIR__.'/../storage/framework/maintenance.php';
if (file_exists($down)) { require $down; }"""
_HANDLE = r"""$app = require_once __DIR__.'/../bootstrap/app.php';
$kernel = $app->make(Illuminate\Contracts\Http\Kernel::class);
$response = $kernel->handle($request = Illuminate\Http\Request::capture());
$response->send();
$kernel->terminate($request, $response);"""
_HANDLE_SINCE_11 = r"""$app = require_once __DIR__.'/../bootstrap/app.php';
$app->handleRequest(Illuminate\Http\Request::capture());"""

_CREATE = r"""$app = new Illuminate\Foundation\Application(dirname(__DIR__));
$app->singleton(Illuminate\Contracts\Http\Kernel::class, GeneratedKernel::class);
$app->singleton(
    Illuminate\Contracts\Console\Kernel::class,
    Illuminate\Foundation\Console\Kernel::class,
);
$app->singleton(
    Illuminate\Contracts\Debug\ExceptionHandler::class,
    Illuminate\Foundation\Exceptions\Handler::class,
);"""
_KERNEL = r"""class GeneratedKernel extends Illuminate\Foundation\Http\Kernel {
    protected $middleware = MIDDLEWARE;
    protected $middlewareGroups = ['web' => WEB];
}"""
_ROUTE_PROVIDER = r"""class GeneratedRoutes extends
    Illuminate\Foundation\Support\Providers\RouteServiceProvider {
    function boot() {
        $file = base_path('routes/web.php');
        $this->routes(fn () => Route::middleware('web')->group($file));
    }
}"""
_CREATE_SINCE_11 = r"""$app = Illuminate\Foundation\Application::configure(
    dirname(__DIR__)
)
    ->withRouting(web: __DIR__.'/../routes/web.php')
    ->withMiddleware(fn ($stack) => $stack->use(MIDDLEWARE)->group('web', WEB))
    ->withExceptions(fn () => null)
    ->create();"""
# Debian's package has them where the framework does not look.
_WITHOUT_DEFAULTS = "$app->dontMergeFrameworkConfiguration();"

# Through the classic server, whose OPcache makes it several times cheaper.
_ARTISAN = r"""$_SERVER['APP_RUNNING_IN_CONSOLE'] = 'true';
require __DIR__.'/../vendor/autoload.php';
$app = require __DIR__.'/../bootstrap/app.php';
$kernel = $app->make(Illuminate\Contracts\Console\Kernel::class);
echo $kernel->call($_GET['command']) === 0 ? 'SUCCEEDED' : $kernel->output();"""


@functools.cache
def _major_version() -> int:
    code = r"""require 'Illuminate/autoload.php';
    echo (int) Illuminate\Foundation\Application::VERSION;"""
    return int(subprocess.check_output([programs.cli(), "-r", code]).split()[-1])


def _install(site: Site) -> None:
    for name in ("bootstrap/cache", "storage/framework/views", "storage/sessions"):
        (site.directory / name).mkdir(parents=True)
    site.give_to_worker()
    site.php("../vendor/autoload.php", "require_once 'Illuminate/autoload.php';")
    site.write("../composer.json", '{"autoload": {"psr-4": {"App\\\\": "app/"}}}')
    site.write("../.env", f"APP_NAME=Generated\nAPP_KEY={secrets.token_hex(16)}\n")


def _class(name: str, declaration: str) -> Files:
    return {f"classes/{name}.php": php(_IMPORTS, declaration)}


def _provider(name: str, place: Place, code: str) -> Files:
    is_deferred = place in (Place.DEFERRED, Place.LAZY)
    interface = r"implements Illuminate\Contracts\Support\DeferrableProvider"
    body = _PROVIDERS[place].replace("NAME", name).replace("CODE", code)
    return _class(
        name,
        rf"""use Illuminate\Support\ServiceProvider;
        class {name} extends ServiceProvider {interface * is_deferred} {{ {body} }}""",
    )


def _middleware(name: str, code: str) -> Files:
    body = f"$app = app(); {code} return $next($request);"
    return _class(
        name, f"class {name} {{ function handle($request, $next) {{ {body} }} }}"
    )


def _list(classes: Sequence[str]) -> str:
    return "[" + ", ".join(f"{name}::class" for name in classes) + "]"


def _own_files(steps: Sequence[Step]) -> Files:
    is_modern = _major_version() >= 11 and not has(OLD_INDEX, steps)
    files = {f"config/{name}.php": php(f"return {v};") for name, v in _CONFIG.items()}
    providers, middleware, lazy = [], [], ""
    for name, place, code in numbered(steps):
        if place in _PROVIDERS:
            files |= _provider(name, place, code)
            providers.append(name)
        if place == Place.DEFERRED:
            files |= _provider(f"{name}User", Place.BOOT, f"$app->make('{name}');")
            providers.append(f"{name}User")
        elif place == Place.LAZY:
            lazy += f"app('{name}');"
        elif place == Place.MIDDLEWARE:
            files |= _middleware(name, code)
            middleware.append(name)
        elif place == Place.CONFIG:
            files[f"config/{name}.php"] = php(code, "return [];")

    def with_middleware(template: str) -> str:
        return template.replace("MIDDLEWARE", _list(middleware)).replace("WEB", _WEB)

    if is_modern:
        files["bootstrap/providers.php"] = php(f"return {_list(providers)};")
        providers = []
    else:
        files |= _class("GeneratedKernel", with_middleware(_KERNEL))
        files |= _class("GeneratedRoutes", _ROUTE_PROVIDER)
        providers.append("GeneratedRoutes")
    scheme = "https" if has(HTTPS_URL, steps) else "http"
    return files | {
        "config/app.php": php(
            f"""return [
                'env' => 'production', 'debug' => false, 'url' => '{scheme}://app.test',
                'timezone' => 'UTC', 'locale' => 'en', 'fallback_locale' => 'en',
                'key' => env('APP_KEY'), 'cipher' => 'AES-256-CBC',
                'providers' => {_list(_FRAMEWORK_PROVIDERS + providers)},
            ];"""
        ),
        "bootstrap/app.php": php(
            with_middleware(_CREATE_SINCE_11 if is_modern else _CREATE),
            _WITHOUT_DEFAULTS if _major_version() >= 11 else "",
            code_in(Place.BOOTSTRAP, steps),
            "return $app;",
        ),
        "routes/web.php": php(
            _IMPORTS,
            "$app = app(); Route::any('/', GeneratedPage::class);",
            code_in(Place.ROUTES, steps),
        ),
        "public/index.php": php(
            "define('LARAVEL_START', microtime(true));",
            index_additions(steps),
            "" if has(OLD_INDEX, steps) else _MAINTENANCE,
            "require __DIR__.'/../vendor/autoload.php';",
            _HANDLE_SINCE_11 if is_modern else _HANDLE,
        ),
        "public/artisan.php": php(_ARTISAN),
        "classes/GeneratedPage.php": php(_PAGE.replace("LAZY", lazy)),
        "page.php": php(_IMPORTS, *(step.behaviour.page for step in steps)),
        "resources/views/page.blade.php": _VIEW,
    }


LARAVEL = Framework(
    name="laravel",
    catalogue=[*COMMON, *LARAVEL_ONLY],
    places=[place for place in Place if place != Place.LISTENER_CONSTRUCTOR],
    storage="storage/app",
    autoloader="vendor/autoload.php",
    install=_install,
    own_files=_own_files,
)
