<?php
// Gives the truth of an unmodified program, which PHP prepends this file to.
// The protocol is described in `src/agent/program/reports.rs`.

namespace Stackproof\Hook;

use Stackproof\Tracer;

use function Stackproof\backtrace;

require_once __DIR__ . '/../backtrace.php';

// Each of these is one line, so that every sample of a hold has the same stack.
function stackproof_hold(int $end): void { do { for ($turns = 20000; $turns > 0; $turns--); } while (clock() < $end); }
function on_signal(): void { stackproof_hold(report_hold()); }

/** Reports the backtrace that the hold will have, and gives the time at which it ends. */
function report_hold(): int
{
    $hold = new \ReflectionFunction(__NAMESPACE__ . '\stackproof_hold');
    $fields = [$hold->name, __FILE__, $hold->getStartLine()];
    foreach (array_reverse(backtrace()) as $frame) {
        array_push($fields, ...array_values($frame));
    }
    report('held', getmypid(), getmypid(), ...$fields);
    return clock() + (int) (1e6 * readlink(__DIR__ . '/hold-seconds'));
}

/** This process's processor time, in microseconds. */
function clock(): int
{
    $used = getrusage();
    $seconds = $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'];
    return 1000000 * $seconds + $used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec'];
}

function report_calls(array $frames): void
{
    static $reported = [];
    $caller = "\x1f\x1f0";
    foreach ($frames as ['function' => $function, 'file' => $file, 'line' => $line]) {
        $call = "$caller\x1f$function\x1f$file";
        $reported[$call] ??= report('call', $call);
        $caller = "$function\x1f$file\x1f$line";
    }
}

function report(...$fields): bool
{
    return error_log(implode("\x1f", $fields) . "\x1e", 3, __DIR__ . '/reports');
}

function wait_at(string $gate): void
{
    while (file_exists(__DIR__ . "/$gate")) {
        usleep(20000);
    }
}

/** The program is the leader of its group, and the agent is the guest's init. */
function wait_at_end(): void
{
    [, $parent, $group] = explode(' ', substr(strrchr(file_get_contents('/proc/self/stat'), ')'), 2));
    if ($parent == 1 && $group == getmypid()) {
        report('ended');
        wait_at('end-gate');
    }
}

/** The agent repeats its signal, which must not cut short a profiler that is writing. */
function leave(): void
{
    pcntl_signal(SIGTERM, SIG_IGN);
    exit;
}

if (!function_exists('pcntl_signal')) {
    fwrite(STDERR, "stackproof's hook needs a PHP with the extension pcntl\n");
    exit(1);
}
pcntl_async_signals(true);
pcntl_signal(SIGURG, __NAMESPACE__ . '\on_signal');
if (getenv('STACKPROOF_ENDS') !== false) {
    pcntl_signal(SIGTERM, __NAMESPACE__ . '\leave');
}
register_shutdown_function(__NAMESPACE__ . '\wait_at_end');
report('started');
wait_at('start-gate');
if (file_exists(__DIR__ . '/trace')) {
    require __DIR__ . '/../tracer.php';
    Tracer::install();
    Tracer::start(__NAMESPACE__ . '\report_calls');
    // PHP has opened the script already, so it would not be rewritten.
    require realpath($_SERVER['SCRIPT_FILENAME']);
    exit;
}
