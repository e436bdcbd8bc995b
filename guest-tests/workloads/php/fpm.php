<?php
// Runs a workload in a worker of php-fpm. Its arguments are php-fpm with its flags, and the workload.

const SOCKET = '/tmp/stackproof-fpm.socket';
const SETTINGS = '/tmp/stackproof-fpm.conf';
const BEGIN_REQUEST = 1;
const PARAMETERS = 4;
const STANDARD_INPUT = 5;
const RESPONDER = 1;

function record(int $type, string $content): string
{
    return pack('CCnnxx', 1, $type, 1, strlen($content)) . $content;
}

/** Sends one request by FastCGI. An answer means that the workload has ended. */
function request(string $socket, string $script): void
{
    while (!($connection = @stream_socket_client("unix://$socket"))) {
        usleep(20000);
    }
    $parameters = '';
    foreach (['SCRIPT_FILENAME' => $script, 'REQUEST_METHOD' => 'GET'] as $name => $value) {
        $parameters .= pack('NN', 1 << 31 | strlen($name), 1 << 31 | strlen($value)) . $name . $value;
    }
    fwrite($connection, record(BEGIN_REQUEST, pack('nx6', RESPONDER)) . record(PARAMETERS, $parameters));
    fwrite($connection, record(PARAMETERS, '') . record(STANDARD_INPUT, ''));
    stream_set_timeout($connection, 24 * 3600);
    echo stream_get_contents($connection);
}

$script = array_pop($argv);
[, $fpm] = $argv;
$pid = getmypid();
[$socket, $settings] = [SOCKET . $pid, SETTINGS . $pid];
file_put_contents($settings, <<<END
    error_log = /proc/self/fd/2
    [workload]
    listen = $socket
    pm = static
    pm.max_children = 1
    clear_env = no
    catch_workers_output = yes
    END);
if (pcntl_fork() === 0) {
    request($socket, $script);
    exec("kill $pid");
    exit;
}
putenv('STACKPROOF_PHP=' . PHP_BINARY);
// As the leader of its group, php-fpm cannot leave that, and so ends with the workload.
pcntl_exec($fpm, ['--nodaemonize', '--allow-to-run-as-root', '--fpm-config', $settings, ...array_slice($argv, 2)]);
