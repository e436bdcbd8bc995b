<?php
// More frames than a sample holds, so that it has to be marked as cut.

require __DIR__ . '/stackproof.php';

function descend(int $depth): void
{
    if ($depth > 0) {
        descend($depth - 1);
    }
    park();
}

descend(1200);
