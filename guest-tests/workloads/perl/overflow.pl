# More frames than a sample holds, so that it has to be marked as cut.

use strict;
use Stackproof;

sub descend {
    my $depth = shift;
    descend($depth - 1) if $depth;
    park();
}

descend(1200);
