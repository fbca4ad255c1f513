"""Behaviours of Laravel's providers, middleware and routes. `$app` is in scope."""

from tests.e2e.generated.behaviour import Place, impure, pure

# Where the framework's services are registered.
_BOOT = (
    Place.BOOT,
    Place.SERVICE,
    Place.BOOTING,
    Place.BOOTED,
    Place.NESTED,
    Place.DEFERRED,
    Place.ROUTES,
)
_PROVIDER = (Place.REGISTER, *_BOOT)
_ANY = (*_PROVIDER, Place.LAZY, Place.MIDDLEWARE, Place.LISTENER)
_TENANT = "request()->getHost()"

OLD_INDEX = pure("has the index.php of Laravel 7")
HTTPS_URL = pure("has an https APP_URL")

_SHAPES = [
    OLD_INDEX,
    HTTPS_URL,
    pure("has cached config", commands=["config:cache"]),
    pure("has cached routes", commands=["route:cache"]),
    pure("has cached both", commands=["config:cache", "route:cache"]),
    pure(
        "gets its caches in a deployment",
        "note([$app->configurationIsCached(), $app->routesAreCached()]);",
        places=_BOOT,
        deployed_commands=["config:cache", "route:cache"],
    ),
    pure(
        "gets a config file in a deployment",
        page="note(config('added.value'));",
        deployed={"config/added.php": "<?php return ['value' => 'added'];"},
    ),
    pure(
        "goes down for maintenance",
        switched={
            "storage/framework/down": '{"status": 503}',
            "storage/framework/maintenance.php": (
                "<?php http_response_code(503); exit('back soon');"
            ),
        },
    ),
    pure(
        "has a second script that boots Laravel",
        files={
            "public/second.php": r"""<?php
            require __DIR__ . '/../vendor/autoload.php';
            $app = require __DIR__ . '/../bootstrap/app.php';
            $app->instance('request', Illuminate\Http\Request::capture());
            $app->make(Illuminate\Contracts\Http\Kernel::class)->bootstrap();
            echo json_encode(Notes::$all);"""
        },
        targets=["/second.php?lang=it"],
    ),
]

_PURE = [
    pure(
        "defines a constant beside LARAVEL_START",
        "define('PLAN', 'gold');",
        places=(Place.INDEX,),
        page="note(defined('PLAN'));",
    ),
    pure("calls env", "note(env('APP_NAME'));", places=(Place.CONFIG, *_ANY)),
    pure(
        "writes config",
        "config(['auth.guards.token' => ['driver' => 'token']]);",
        places=_ANY,
        page="note(config('auth.guards.token'));",
    ),
    pure(
        "binds a lazy settings object",
        "$app->singleton('site', fn () => DB::table('settings')->value('value'));",
        places=_PROVIDER,
        page="note(app('site'));",
    ),
    pure(
        "adds macros",
        "Request::macro('isBeta', fn () => $this->hasHeader('X-Beta'));",
        places=_PROVIDER,
        page="note(request()->isBeta());",
    ),
    pure(
        "adds a route with a path made from the key",
        r"""Route::get('/about', 'GeneratedPage')->name(md5(config('app.key')));""",
        places=(Place.BOOT, Place.NESTED, Place.ROUTES),
    ),
    pure(
        "adds a Blade directive",
        "Blade::directive('assets', fn () => '<?= asset(\"app.js\") ?>');",
        places=_BOOT,
    ),
    pure(
        "shares a constant with the views",
        "View::share('brand', 'Acme');",
        places=_BOOT,
    ),
    pure(
        "adds a view composer that reads the request",
        "View::composer('*', fn ($view) => $view->with('path', request()->path()));",
        places=_BOOT,
    ),
    pure(
        "checks permissions once the gate is made",
        r"""$app->afterResolving(Illuminate\Contracts\Auth\Access\Gate::class,
            fn ($gate) => $gate->define('edit', fn (?object $user) =>
                DB::table('settings')->value('value') === 'value 2'));""",
        places=(Place.REGISTER,),
        page="note(Gate::allows('edit'));",
    ),
    pure(
        "listens to queries",
        r"""Event::listen(Illuminate\Database\Events\QueryExecuted::class,
            fn ($query) => note($query->sql));""",
        places=_PROVIDER,
        page="DB::select('SELECT 1');",
    ),
    pure(
        "adds a terminating callback",
        r"""$app->terminating(fn () => file_put_contents('STORAGE/shutdowns',
            'terminated ' . request()->header('X-Visit', 'no visit') . "\n", 8));""",
        places=_PROVIDER,
    ),
    pure(
        "makes a Carbon date and drops it",
        r"(function () { $now = Carbon\Carbon::now(); })();",
        places=_ANY,
    ),
    pure(
        "holds the request",
        "keep('request', $app['request']);",
        places=_PROVIDER,
        page="note([kept('request')->fullUrl(), kept('request') === request()]);",
    ),
    pure(
        "holds the URL generator",
        "keep('url', $app['url']);",
        places=_PROVIDER,
        page="note(kept('url')->to('/x'));",
    ),
    pure("forces the scheme of URLs", "URL::forceScheme('https');", places=_BOOT),
    pure(
        "sets a tenant's key",
        f"config(['app.key' => md5({_TENANT})]);",
        places=(Place.MIDDLEWARE,),
    ),
    pure(
        "sets a tenant's session domain",
        f"config(['session.domain' => {_TENANT}]);",
        places=(Place.MIDDLEWARE,),
        page="Cookie::queue('cart', 'full');",
    ),
    pure(
        "sets a tenant's views",
        f"""$theme = {_TENANT} === 'two.test' ? 'theme' : 'resources/views';
        config(['view.paths' => [base_path($theme)]]);""",
        places=(Place.MIDDLEWARE,),
        files={"theme/page.blade.php": "themed {!! $facts !!}"},
    ),
    pure(
        "sets a tenant's cache",
        f"config(['cache.stores.file.path' => 'STORAGE/' . {_TENANT}]);",
        places=(Place.MIDDLEWARE,),
        page="note(Cache::getStore()->getDirectory());",
    ),
]

_IMPURE = [
    impure(
        "reads a settings table into config",
        "config(['site.title' => DB::table('settings')->value('value')]);",
        places=_ANY,
        page="note(config('site.title'));",
    ),
    impure(
        "asks whether a table exists", "note(Schema::hasTable('t2'));", places=_BOOT
    ),
    impure(
        "sends a PRAGMA",
        "DB::statement('PRAGMA cache_size = 123');",
        places=_ANY,
        page="note(DB::select('PRAGMA cache_size'));",
    ),
    impure(
        "reads the file cache",
        "try { note(cache('paused')); } catch (Exception) {}",
        places=_BOOT,
        page="Cache::forever('paused', request()->header('X-Visit'));",
    ),
    impure(
        "prefixes routes with the locale",
        r"""$locale = request()->segment(1);
        $prefix = in_array($locale, ['de', 'fr']) ? $locale : '';
        $app->setLocale($prefix ?: 'en');
        Route::prefix($prefix)->get('about', 'GeneratedPage');
        """,
        places=(Place.ROUTES, Place.BOOT, Place.NESTED),
    ),
    impure(
        "negotiates the language",
        "$app->setLocale(request()->getPreferredLanguage(['en', 'de', 'fr']));",
        places=_BOOT,
    ),
    impure(
        "shares a nonce with the views",
        "View::share('nonce', 'random:' . Str::random());",
        places=_BOOT,
    ),
    impure(
        "shares the date with the views",
        "View::share('date', 'seconds:' . date('U'));",
        places=_BOOT,
        reads_whole_seconds=True,
    ),
    impure("draws a UUID", "note('random:' . Str::uuid()->getHex());", places=_ANY),
    impure(
        "reads LARAVEL_START",
        "note(defined('LARAVEL_START') ? moment(LARAVEL_START) : 'undefined');",
        places=(Place.HELPERS, Place.BOOTSTRAP, Place.CONFIG, *_ANY),
    ),
    impure(
        "reads LARAVEL_START by its name",
        "note(defined('LARAVEL_START') ? moment(constant('LARAVEL_START')) : 0);",
        places=_ANY,
    ),
    impure(
        "keeps a Carbon date",
        "keep('now', now());",
        places=_ANY,
        page="note(moment(kept('now')->format('U.u')));",
    ),
    impure(
        "names a migration by the date",
        "note(moment(now()->addSecond()->subSecond()->format('U.u')));",
        places=_ANY,
    ),
    impure(
        "reads a header with env",
        "note(env('HTTP_X_BETA'));",
        places=(Place.CONFIG, *_ANY),
    ),
    impure(
        "asks for the address",
        "note(request()->path() . request()->getQueryString());",
        places=_ANY,
    ),
    impure("asks for input", "note(request('lang'));", places=_ANY),
    impure("asks for a cookie", "note(request()->cookies->has('theme'));", places=_ANY),
    impure("makes an asset's address", "note(asset('icon.png'));", places=_BOOT),
    impure("asks who is logged in", "note(auth()->check());", places=_BOOT),
    impure(
        "holds the request's headers",
        "keep('headers', request()->headers);",
        places=_PROVIDER,
        page="note(kept('headers')->get('X-Beta'));",
    ),
    impure(
        "holds a clone of the request",
        "keep('twin', clone request());",
        places=_PROVIDER,
        page="note(kept('twin')->fullUrl());",
    ),
    impure(
        "captures a request of its own",
        "keep('own', Request::capture());",
        places=_PROVIDER,
        page="note(kept('own')->fullUrl());",
    ),
    impure(
        "forces HTTPS on the request",
        "request()->server->set('HTTPS', 'on');",
        places=_PROVIDER,
    ),
    impure(
        "writes to the request's attributes",
        "request()->attributes->set('plan', 'gold');",
        places=_PROVIDER,
        page="note(request()->attributes->get('plan'));",
    ),
    impure(
        "merges input into the request",
        "request()->merge(['source' => 'boot']);",
        places=_PROVIDER,
    ),
    impure("queues a cookie", "Cookie::queue('seen', 'yes', 5);", places=_BOOT),
    impure("logs", "Log::info('booted');", places=_BOOT),
    impure(
        "aborts for some",
        f"abort_if({_TENANT} === 'unwelcome.test', 403);",
        places=_BOOT,
    ),
]

LARAVEL_ONLY = [*_SHAPES, *_PURE, *_IMPURE]
