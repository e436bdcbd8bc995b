<?php
// Generators that start, wait for each other and end, so that frames change their callers.

require __DIR__ . '/stackproof.php';

function count_up(int $turns): int
{
    for ($sum = 0; $turns > 0; $turns--) {
        $sum += $turns;
    }
    return $sum;
}

function produce(): Generator
{
    for ($item = 0; $item < 8; $item++) {
        yield count_up(100);
    }
}

function relay(): Generator
{
    yield from produce();
}

function step(): void
{
    foreach (relay() as $item) {
        count_up(30);
    }
}

churn('step', ['produce', 'count_up']);
