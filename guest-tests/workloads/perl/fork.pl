# A forked child, parked beside its parent on another chain of calls.

use strict;
use Stackproof;

sub serve {
    park(threads => 2);
}

sub supervise {
    park(threads => 2);
}

serve() unless fork;
supervise();
