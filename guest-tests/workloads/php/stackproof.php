<?php
// Parks or churns a process, and tells the agent what the interpreter itself knows of it.

namespace Stackproof {
    require_once __DIR__ . '/backtrace.php';

    const TRACED_ROUNDS = 2;
    /** Under this name a workload clocks the time that belongs to none of its named functions. */
    const REST = '[rest]';

    define('Stackproof\REPORTS', fopen(getenv('STACKPROOF_REPORTS'), 'a'));
    define('Stackproof\IS_TRACED', basename(get_included_files()[0]) === 'trace.php');

    /** Adds up the processor time of functions, each of which does the same work at every call. */
    final class Clocks
    {
        private array $totals = [];
        private int $missed_in_each_call;

        /** A function that clocks itself misses the start of its first reading and the end of its last. */
        public function __construct()
        {
            $costs = array_map(fn () => -clock() + clock(), range(0, 100));
            sort($costs);
            $this->missed_in_each_call = $costs[50];
        }

        public function add(string $name, int $microseconds): int
        {
            $microseconds = abs($microseconds) + ($name === REST ? 0 : $this->missed_in_each_call);
            [$count, $total, $squares, $shortest] = $this->totals[$name] ?? [0, 0, 0, $microseconds];
            $squares += $microseconds * $microseconds;
            $this->totals[$name] = [$count + 1, $total + $microseconds, $squares, min($shortest, $microseconds)];
            return $microseconds;
        }

        public function publish(): void
        {
            $entries = [];
            foreach ($this->totals as $name => $numbers) {
                $entries[] = "\"$name\":[" . implode(',', $numbers) . ']';
            }
            fwrite(REPORTS, '{"clocks":{' . implode(',', $entries) . "}}\n");
        }
    }

    /** What the traced run has seen. */
    final class Trace
    {
        private static array $paths = [];
        private static array $lines = [];

        public static function note(array $frames, array $first_and_last): void
        {
            self::$paths[serialize($frames)] = ['frames' => $frames, 'cut' => false, 'gc' => false];
            ['function' => $function, 'file' => $file] = end($frames);
            if ($first_and_last) {
                $lines = range(...$first_and_last);
                self::$lines["$file $lines[0]"] = ['function' => $function, 'file' => $file, 'lines' => $lines];
            }
        }

        public static function end(array $leaves, ?string $shares): void
        {
            Tracer::stop();
            $seen = ['paths' => array_values(self::$paths), 'lines' => array_values(self::$lines)];
            fwrite(REPORTS, line(['calls' => $seen + ['leaves' => $leaves, 'shares' => $shares]]));
            exit;
        }
    }

    /** Has another process traced, so that this one runs as it always would. */
    function trace_another_process(): void
    {
        $php = getenv('STACKPROOF_PHP') ?: PHP_BINARY;
        $variables = ['STACKPROOF_REPORTS' => getenv('STACKPROOF_REPORTS'), 'LD_LIBRARY_PATH' => getenv('LD_LIBRARY_PATH')];
        $traced = proc_open([$php, __DIR__ . '/trace.php', $_SERVER['SCRIPT_FILENAME']], [], $pipes, null, $variables);
        if (proc_close($traced) !== 0) {
            exit("the traced run failed\n");
        }
    }

    /** This process's processor time, in microseconds. */
    function clock(): int
    {
        $used = getrusage();
        $seconds = $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'];
        return 1000000 * $seconds + $used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec'];
    }

    function has_jit(): bool
    {
        return function_exists('opcache_get_status') && (opcache_get_status(false)['jit']['on'] ?? false);
    }

    function ready(int $threads, array $places): string
    {
        [$pid, , $tid] = array_map('intval', explode('/', readlink('/proc/thread-self')));
        // PHP uses only the low half of this setting, and a profiler can find all of it.
        $identity = $pid << 32 | 14;
        ini_set('precision', (string) $identity);
        $thread = ['name' => 'main', 'pid' => $pid, 'tid' => $tid, 'identity' => $identity];
        $thread += ['frames' => backtrace(), 'under_jit' => has_jit(), 'probes' => (object) []];
        return line(['ready' => ['threads' => $threads, 'places' => $places, 'thread' => $thread]]);
    }

    function line(array $message): string
    {
        // Before 8.0 this is an extension.
        function_exists('json_encode') || dl('json');
        return json_encode($message, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR) . "\n";
    }
}

namespace {
    use function Stackproof\ready;

    /** Spins for ever. Sampling starts once `$threads` processes have called this. */
    function park(int $threads = 1, array $places = []): void
    {
        // One line takes the backtrace, reports it and spins, so every sample is of that line.
        fwrite(Stackproof\REPORTS, ready($threads, $places)); while (true);
    }

    /**
     * Calls `$step` for ever. Samples have to show each of `$leaves`, and land in each of `$places`.
     * A workload that keeps `Clocks` says in `$shares` that they are of 'functions'.
     */
    function churn(callable $step, array $leaves, array $places = [], ?string $shares = null): void
    {
        if (Stackproof\IS_TRACED) {
            Stackproof\Tracer::start([Stackproof\Trace::class, 'note']);
        } else {
            Stackproof\trace_another_process();
            fwrite(Stackproof\REPORTS, ready(1, $places));
        }
        for ($rounds = Stackproof\IS_TRACED ? Stackproof\TRACED_ROUNDS : -1; $rounds !== 0; $rounds--) {
            $step();
        }
        Stackproof\Trace::end($leaves, $shares);
    }

    /** Ends a workload that needs what this build does not have. */
    function unsupported(string $reason): void
    {
        fwrite(Stackproof\REPORTS, Stackproof\line(['unsupported' => $reason]));
        exit;
    }

    /** Fits a loop to this machine. `$work` takes a number of turns, and gives their time by `clock`. */
    function turns_per_millisecond(callable $work): int
    {
        for ($turns = 100; ; $turns *= 4) {
            // A stall of the machine makes one try longer, and never shorter.
            $microseconds = min($work($turns), $work($turns), $work($turns));
            if ($microseconds >= 1000) {
                return intdiv(1000 * $turns, $microseconds);
            }
        }
    }

    set_time_limit(0);
    // The workload ends as if by itself, so that a profiler which was launched with it can write.
    if (getenv('STACKPROOF_ENDS') !== false) {
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, function (): void {
            pcntl_signal(SIGTERM, SIG_IGN);
            exit;
        });
    }
}
