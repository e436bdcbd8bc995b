<?php
// One process, parked in code that OPcache's JIT has compiled, under callers that it has compiled too.

require __DIR__ . '/stackproof.php';

function visit(int $turn): void
{
    if ($turn === 1000) {
        park(1, ['jit']);
    }
}

function warm_up(): void
{
    for ($turn = 0; ; $turn++) {
        visit($turn);
    }
}

Stackproof\has_jit() || unsupported('a JIT');
warm_up();
