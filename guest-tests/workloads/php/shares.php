<?php
// One process that splits its processor time unevenly among functions, and clocks each of them.

require __DIR__ . '/stackproof.php';

use function Stackproof\clock;

const DEPTH = 30;
// Most stretches are far shorter than the time between two samples, so that a profiler's own cost
// at one sample says nothing of where the next one lands.
const LAPS = 12;

function shallow(int $turns): int
{
    for ($start = clock(); $turns > 0; $turns--);
    return clock() - $start;
}

function deep(int $turns): int
{
    for ($start = clock(); $turns > 0; $turns--);
    return clock() - $start;
}

function descend(int $depth, int $turns): int
{
    return $depth > 0 ? descend($depth - 1, $turns) : deep($turns);
}

function callee(int $turns): int
{
    for ($start = clock(); $turns > 0; $turns--);
    return clock() - $start;
}

function calling(int $turns, int $callee_turns): array
{
    for ($start = clock(); $turns > 0; $turns--);
    return [clock() - $start, callee($callee_turns)];
}

function in_generator(int $turns): Generator
{
    while (true) {
        for ($start = clock(), $left = $turns; $left > 0; $left--);
        yield clock() - $start;
    }
}

function in_c(string $text): int
{
    $start = clock();
    $GLOBALS['digest'] = md5($text);
    return clock() - $start;
}

$turns = Stackproof\IS_TRACED ? 10 : turns_per_millisecond('shallow');
$text = str_repeat('x', 9 * turns_per_millisecond(fn (int $bytes): int => in_c(str_repeat('x', $bytes))));
$generator = in_generator(intdiv($turns * 4, 10));
$generator->current();
$clocks = new Stackproof\Clocks();

function step(): void
{
    global $turns, $text, $generator, $clocks;
    $start = clock();
    $clocked = $clocks->add('in_c', in_c($text));
    // Tracing is slow, and each lap makes the same calls.
    for ($laps = Stackproof\IS_TRACED ? 1 : LAPS; $laps > 0; $laps--) {
        $clocked += $clocks->add('shallow', shallow(intdiv($turns * 13, 10)));
        $clocked += $clocks->add('deep', descend(DEPTH, intdiv($turns * 6, 10)));
        [$own, $inner] = calling(intdiv($turns * 3, 10), intdiv($turns * 9, 10));
        $clocked += $clocks->add('calling', $own) + $clocks->add('callee', $inner);
        $clocked += $clocks->add('in_generator', $generator->send(null));
    }
    $clocks->publish();
    $clocks->add(Stackproof\REST, clock() - $start - $clocked);
}

churn('step', ['in_c', 'shallow', 'deep', 'callee', 'in_generator'], [], 'functions');
