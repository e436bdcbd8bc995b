<?php
// Starts Excimer with the interpreter, and writes its samples as collapsed stacks at the end.

namespace ExcimerStart;

/** Each entry of a trace is a function with the place that it has reached. */
function frame(array $entry): string
{
    $class = isset($entry['class']) ? "{$entry['class']}::" : '';
    return $class . ($entry['function'] ?? '{main}') . " ({$entry['file']}:{$entry['line']})";
}

function write(\ExcimerProfiler $profiler): void
{
    $profiler->stop();
    $output = fopen(getenv('PROFILE_OUTPUT'), 'w');
    foreach ($profiler->getLog() as $entry) {
        $frames = array_map(__NAMESPACE__ . '\frame', array_reverse($entry->getTrace()));
        fwrite($output, implode(';', $frames) . " {$entry->getEventCount()}\n");
    }
}

function start(): void
{
    // PHP loads an extension at run time only from its own folder.
    $folder = ini_get('extension_dir');
    file_exists("$folder/excimer.so") || copy(__DIR__ . "/../packages$folder/excimer.so", "$folder/excimer.so");
    dl('excimer');
    $profiler = new \ExcimerProfiler();
    $profiler->setPeriod(1 / getenv('PROFILE_HERTZ'));
    $profiler->setEventType(EXCIMER_REAL);
    $profiler->setMaxDepth(0);
    $pid = getmypid();
    // A forked child has a copy of the profiler.
    register_shutdown_function(fn () => getmypid() === $pid ? write($profiler) : null);
    $profiler->start();
}

start();
