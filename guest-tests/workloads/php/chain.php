<?php
// One process, parked in calls through a method, a function in C and a closure.

require __DIR__ . '/stackproof.php';

class Shelf
{
    public function arrange(): array
    {
        return array_map(fn (int $item): int => weigh($item), [1]);
    }
}

function weigh(int $item): int
{
    park();
    return $item;
}

function main(): void
{
    (new Shelf())->arrange();
}

main();
