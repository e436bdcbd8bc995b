<?php
// Short calls that never stop, so that samples land while frames come and go.

require __DIR__ . '/stackproof.php';

class Token
{
    public int $width;

    public function __construct(int $width)
    {
        $this->width = measure($width);
    }
}

function measure(int $width): int
{
    while ($width < 40) {
        $width++;
    }
    return $width;
}

function scale(int $width): int
{
    return array_sum(array_map(fn (int $factor): int => $factor * $width, [1, 2, 3]));
}

function fibonacci(int $index): int
{
    return $index < 2 ? $index : fibonacci($index - 1) + fibonacci($index - 2);
}

function step(): int
{
    return scale((new Token(0))->width) + fibonacci(4);
}

churn('step', ['measure', 'scale', 'fibonacci'], Stackproof\has_jit() ? ['jit'] : ['eval-loop']);
