<?php
// One process, parked under generators that wait for each other with `yield from`.

require __DIR__ . '/stackproof.php';

function produce(): Generator
{
    yield park();
}

function relay(): Generator
{
    yield from produce();
}

function gather(): Generator
{
    yield from relay();
}

function collect(): Generator
{
    yield from gather();
}

function consume(): Generator
{
    foreach (collect() as $item) {
        yield $item;
    }
}

consume()->current();
