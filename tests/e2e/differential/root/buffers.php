<?php

class Farewell
{
    public function __destruct()
    {
        echo ' destructor';
    }
}

switch ($_GET['case']) {
    case 'nested':
        ob_start();
        echo 'outer ';
        ob_start(fn ($text) => strtoupper($text));
        echo 'inner';
        header('X-After-Output: yes');
        break;
    case 'discarded':
        ob_start();
        echo 'dropped';
        ob_clean();
        echo 'kept';
        break;
    case 'unremovable':
        ob_start(null, 0, 0);
        echo 'locked in';
        break;
    case 'shutdown':
        $farewell = new Farewell();
        register_shutdown_function(fn () => print ' shutdown');
        ob_start();
        echo 'script';
        exit(' exit');
    case 'streams':
        file_put_contents('php://output', 'output');
        break;
    case 'ob_gzhandler':
        ob_start('ob_gzhandler');
        echo 'compressed';
        break;
    case 'output_compression':
        ini_set('zlib.output_compression', '1');
        echo 'compressed';
        break;
}
