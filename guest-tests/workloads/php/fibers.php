<?php
// One process, parked in a fiber that another fiber has resumed.

require __DIR__ . '/stackproof.php';

function produce(): void
{
    Fiber::suspend();
    park();
}

function consume(Fiber $producer): void
{
    $producer->resume();
}

class_exists('Fiber') || unsupported('fibers');
$producer = new Fiber('produce');
$producer->start();
(new Fiber('consume'))->start($producer);
