<?php
// A forked child, parked beside its parent on another chain of calls.

require __DIR__ . '/stackproof.php';

function serve(): void
{
    park(2);
}

function supervise(): void
{
    park(2);
}

function_exists('pcntl_fork') || unsupported('pcntl');
pcntl_fork() ? supervise() : serve();
