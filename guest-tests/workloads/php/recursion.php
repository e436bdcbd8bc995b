<?php
// A thousand frames, which a sample has to hold whole.

require __DIR__ . '/stackproof.php';

function descend(int $depth): void
{
    if ($depth > 0) {
        descend($depth - 1);
    }
    park();
}

descend(1000);
