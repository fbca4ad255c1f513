<?php

// Reports the state that it starts in. With ?spoil it then changes all of it, and reports that.

require __DIR__ . '/lib/support.php';

class Counter
{
    public static int $count = 0;

    public static function calls(int $more = 0): int
    {
        static $calls = 0;
        return $calls += $more;
    }
}

function state(): array
{
    $error_handler = set_error_handler(null);
    $exception_handler = set_exception_handler(null);
    set_error_handler($error_handler);
    set_exception_handler($exception_handler);
    return [
        'static property' => Counter::$count,
        'static variable' => Counter::calls(),
        'global' => $GLOBALS['spoiled'] ?? null,
        'superglobals' => [$_SERVER['SPOILED'] ?? null, $_ENV['SPOILED'] ?? null, $_POST],
        'constant' => defined('SPOILED'),
        'function' => function_exists('spoiled'),
        'class' => class_exists('Spoiled', false),
        'error handler' => $error_handler !== null,
        'exception handler' => $exception_handler !== null,
        'autoloaders' => count(spl_autoload_functions()),
        'ini_set' => [ini_get('precision'), ini_get('memory_limit'), get_include_path()],
        'error_reporting' => error_reporting(),
        'time limit' => ini_get('max_execution_time'),
        'ignore_user_abort' => ignore_user_abort(),
        'putenv' => [getenv('SPOILED'), getenv('SPOILED', true), getenv('FROM_PARENT', true)],
        'session' => [session_status(), $_SESSION ?? null, session_name()],
        'umask' => umask(),
        'working directory' => getcwd(),
        'time zone' => date_default_timezone_get(),
        'locale' => setlocale(LC_MONETARY, 0),
        'encoding' => mb_internal_encoding(),
        'stream wrappers' => in_array('glob', stream_get_wrappers()),
        'output buffers' => ob_get_level(),
        'headers' => preg_grep('/^X-Spoiled/', headers_list()),
        'status' => http_response_code(),
        'last error' => error_get_last()['message'] ?? null,
    ];
}

function spoil(): void
{
    function spoiled(): void
    {
    }
    class Spoiled
    {
    }
    Counter::$count++;
    Counter::calls(1);
    $GLOBALS['spoiled'] = $_SERVER['SPOILED'] = $_ENV['SPOILED'] = $_POST['spoiled'] = 'yes';
    define('SPOILED', true);
    @trigger_error('spoiled');
    set_error_handler(fn () => false);
    set_exception_handler(fn () => print 'handled');
    spl_autoload_register(fn () => null);
    ini_set('precision', '3');
    ini_set('memory_limit', '77M');
    set_include_path('/spoiled');
    error_reporting(E_ERROR);
    set_time_limit(77);
    ignore_user_abort(true);
    putenv('SPOILED=yes');
    putenv('FROM_PARENT');
    session_save_path(scratch(''));
    session_name('spoiled');
    session_start();
    $_SESSION['spoiled'] = true;
    umask(0o071);
    chdir('/');
    date_default_timezone_set('Asia/Tokyo');
    setlocale(LC_ALL, 'C.UTF-8');
    mb_internal_encoding('ISO-8859-1');
    stream_wrapper_unregister('glob');
    ob_start();
    header('X-Spoiled: yes');
    http_response_code(202);
}

if (!isset($_GET['spoil'])) {
    reply(['pid' => getmypid(), 'state' => state()]);
    return;
}

spoil();
leave_note('spoiled', ['pid' => getmypid(), 'state' => state()]);
register_shutdown_function(fn () => print 'shut down');
match ($_GET['spoil']) {
    'return' => null,
    'exit' => exit,
    'throw' => throw new RuntimeException('spoiled'),
    'fatal' => trigger_error('spoiled', E_USER_ERROR),
    'finish' => fastcgi_finish_request(),
};
