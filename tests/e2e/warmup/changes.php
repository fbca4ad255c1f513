<?php

// Makes the changes that the query names, in their order, and then ends as it says.

$changes = [
    'globals' => fn () => $GLOBALS['warm']['list'][] = random_bytes(100),
    'statics' => fn () => Warm::$count += Warm::next(),
    'objects' => fn () => $GLOBALS['warm']['object']->{uniqid()} = new ArrayObject(range(1, 99)),
    'unset' => fn () => $GLOBALS['warm']['large'] = null,
    'grow' => fn () => $GLOBALS['warm']['large'] .= str_repeat('g', 1 << 20),
    'declare' => fn () => eval(sprintf('class C%1$s {} function f%1$s() {} const K%1$s = 1;', uniqid())),
    'handlers' => function () {
        set_error_handler(fn () => true);
        set_exception_handler(fn () => null);
        spl_autoload_register(fn () => null);
        register_shutdown_function(fn () => $GLOBALS['warm']['late'] = 1);
    },
    'settings' => function () {
        ini_set('precision', '5');
        putenv('WARM=changed');
        putenv(uniqid('V') . '=1');
        setlocale(LC_ALL, 'C.UTF-8');
        date_default_timezone_set('Asia/Tokyo');
        umask(0);
        chdir('/tmp');
    },
    'session' => fn () => @session_start(['save_path' => __DIR__ . '/../scratch']),
    'wrapper' => fn () => @stream_wrapper_unregister('glob'),
    'expression' => fn () => array_map(fn ($n) => preg_match("/(a|b$n)+" . uniqid() . '/', 'ab'), range(1, 150)),
    'libraries' => function () {
        iconv('UTF-8', 'ISO-8859-15', 'é');
        posix_getpwuid(0);
        gethostbyname('localhost');
        openssl_encrypt('text', 'aes-256-cbc', random_bytes(32), iv: random_bytes(16));
        simplexml_load_string('<a><b/></a>');
    },
    'database' => fn () => (new PDO('sqlite::memory:', options: [PDO::ATTR_PERSISTENT => true]))
        ->query('select randomblob(100000)')->fetch(),
    'files' => function () {
        $GLOBALS['open'][] = fopen(__FILE__, 'r');
        $GLOBALS['open'][] = tmpfile();
        is_resource($GLOBALS['warm']['file']) && fread($GLOBALS['warm']['file'], 9000);
    },
    'close' => fn () => is_resource($GLOBALS['warm']['file']) && fclose($GLOBALS['warm']['file']),
    'program' => fn () => exec('true') . proc_close(proc_open(['true'], [], $pipes)),
    'fiber' => function () {
        ($GLOBALS['fibers'][] = new Fiber(fn () => Fiber::suspend()))->start();
        $GLOBALS['warm']['fiber']->isSuspended() && $GLOBALS['warm']['fiber']->resume();
    },
    'signal' => fn () => pcntl_signal(SIGUSR1, fn () => null) && pcntl_alarm(100),
    'chunks' => fn () => $GLOBALS['held'] = array_map(fn () => str_repeat('c', 9000), range(1, 900)),
    'huge' => fn () => $GLOBALS['huge'] = str_repeat('h', 9 << 20),
    'malloc' => fn () => $GLOBALS['image'] = imagecreatetruecolor(1500, 1500),
    'deep' => $deep = function (int $depth = 500) use (&$deep) {
        $depth > 0 && array_map($deep, [$depth - 1]);
    },
];

if (isset($_GET['list'])) {
    exit(json_encode(array_keys($changes)));
}
foreach ($_GET['changes'] as $name) {
    $changes[$name]();
}
header('Changed: all');
match ($_GET['ending']) {
    'return' => null,
    'exit' => exit,
    'throw' => throw new Exception('on purpose'),
    'fatal' => trigger_error('on purpose', E_USER_ERROR),
    'memory' => str_repeat('m', 1 << 30),
    'finish' => fastcgi_finish_request(),
};
