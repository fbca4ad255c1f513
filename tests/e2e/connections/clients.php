<?php
// One way to ask a server something through each driver. SERVERS says where they are.

class Client
{
    public mixed $handle;

    // `$changes` replace entries of SERVERS. `options` go to the driver.
    public function __construct(
        public string $driver,
        public string $transport,
        public bool $persistent,
        array $changes = [],
    ) {
        $server = $changes + SERVERS[$this->kind()] + ['options' => []];
        $this->handle = $this->$driver((object) $server);
    }

    public function kind(): string
    {
        return match ($this->driver) {
            'pdo_mysql', 'mysqli' => 'mysql',
            'pdo_pgsql', 'pgsql' => 'postgres',
            'phpredis', 'predis' => 'redis',
        };
    }

    // The first value of the answer.
    public function ask(string $text): mixed
    {
        $words = explode(' ', $text);
        if ($this->driver === 'mysqli') {
            $result = $this->handle->query($text);
            return $result === true ? null : ($result->fetch_row()[0] ?? null);
        }
        return match ($this->driver) {
            'pdo_mysql', 'pdo_pgsql' => $this->handle->query($text)->fetch()[0] ?? null,
            'pgsql' => pg_fetch_row(pg_query($this->handle, $text))[0] ?? null,
            'phpredis' => $this->handle->rawCommand(...$words),
            'predis' => $this->handle->executeRaw($words),
        };
    }

    // No two connections have the same, even across a restart of the server.
    public function id(): string
    {
        if ($this->kind() === 'redis') {
            preg_match('/run_id:(\w+)/', $this->ask('INFO server'), $run);
            return "$run[1]-" . $this->ask('CLIENT ID');
        }
        return (string) $this->ask($this->kind() === 'mysql'
            ? "SELECT CONCAT(CONNECTION_ID(), '-', UUID_SHORT() >> 24)"
            : 'SELECT pg_backend_pid()');
    }

    private function pdo_mysql(object $server): PDO
    {
        $where = $this->transport === 'unix'
            ? "unix_socket=$server->socket"
            : "host=127.0.0.1;port=$server->port";
        $options = $server->options + [PDO::ATTR_PERSISTENT => $this->persistent];
        if ($this->transport === 'tls') {
            $options += [constant(PHP_VERSION_ID < 80400
                ? 'PDO::MYSQL_ATTR_SSL_CA' : 'Pdo\Mysql::ATTR_SSL_CA') => $server->ca];
        }
        $source = "mysql:$where;dbname=$server->database;charset=utf8mb4";
        return new PDO($source, $server->user, $server->password, $options);
    }

    private function mysqli(object $server): mysqli
    {
        $handle = mysqli_init();
        if ($this->transport === 'tls') {
            $handle->ssl_set(null, null, $server->ca, null, null);
        }
        $handle->real_connect(
            ($this->persistent ? 'p:' : '') . ($this->transport === 'unix' ? 'localhost' : '127.0.0.1'),
            $server->user,
            $server->password,
            $server->database,
            $server->port,
            $server->socket,
            $server->options['flags'] ?? 0,
        );
        return $handle;
    }

    private function conninfo(object $server): string
    {
        return "dbname=$server->database port=$server->port " . match ($this->transport) {
            'unix' => "host=$server->socket",
            'tcp' => 'host=127.0.0.1 sslmode=disable',
            'tls' => "host=localhost hostaddr=127.0.0.1 sslmode=verify-full sslrootcert=$server->ca",
        } . ' ' . implode(' ', $server->options);
    }

    private function pdo_pgsql(object $server): PDO
    {
        $options = [PDO::ATTR_PERSISTENT => $this->persistent];
        return new PDO('pgsql:' . $this->conninfo($server), $server->user, $server->password, $options);
    }

    private function pgsql(object $server): PgSql\Connection
    {
        $text = $this->conninfo($server) . " user=$server->user password=$server->password";
        return @($this->persistent ? pg_pconnect($text) : pg_connect($text, PGSQL_CONNECT_FORCE_NEW))
            ?: throw new Exception(error_get_last()['message']);
    }

    private function phpredis(object $server): Redis
    {
        $handle = new Redis();
        [$host, $port, $context] = match ($this->transport) {
            'unix' => [$server->socket, 0, []],
            'tcp' => ['127.0.0.1', $server->port, []],
            'tls' => ['tls://127.0.0.1', $server->tls_port, ['stream' => $server->options + ['cafile' => $server->ca]]],
        };
        @$handle->{$this->persistent ? 'pconnect' : 'connect'}($host, $port, 5, null, 0, 0, $context)
            ?: throw new Exception('no connection');
        return $handle;
    }

    private function predis(object $server): Predis\Client
    {
        error_reporting(E_ALL & ~E_DEPRECATED);
        require_once 'Predis/autoload.php';
        $where = match ($this->transport) {
            'unix' => ['scheme' => 'unix', 'path' => $server->socket],
            'tcp' => ['port' => $server->port],
            'tls' => ['scheme' => 'tls', 'port' => $server->tls_port, 'ssl' => $server->options + ['cafile' => $server->ca]],
        };
        $handle = new Predis\Client($where + ['persistent' => $this->persistent]);
        if ($this->transport === 'unix' && Predis\Client::VERSION === '2.4.0') {
            // That version adds this to a persistent socket's path, and so fails under any server.
            $handle->getConnection()->getParameters()->conn_uid = '';
        }
        @$handle->connect();
        return $handle;
    }
}
