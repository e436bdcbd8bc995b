# A thousand frames, which a sample has to hold whole.

use strict;
use Stackproof;

sub descend {
    my $depth = shift;
    descend($depth - 1) if $depth;
    park();
}

descend(1000);
