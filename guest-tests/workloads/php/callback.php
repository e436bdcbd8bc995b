<?php
// C that calls back into PHP: a sort, a substitution, magic methods and `eval`. Names are not ASCII.

require __DIR__ . '/stackproof.php';

class Lazy
{
    public function __get(string $name): string
    {
        return preg_replace_callback('/./', [$this, 'look_up'], $name);
    }

    public function __call(string $name, array $arguments): string
    {
        return (new ReflectionFunction('pèse'))->invoke();
    }

    public static function compare(): int
    {
        return strlen((new self())->key);
    }
}

function pèse(): string
{
    $item = new class () {
        public function __toString(): string
        {
            return eval('return 読む();');
        }
    };
    // From 8.4 this function is called with no frame.
    return implode(',', [$item]);
}

function 読む(): void
{
    park();
}

$items = [2, 1];
usort($items, 'Lazy::compare');
