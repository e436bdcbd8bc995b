# Three named threads, each with an interpreter of its own, parked on another chain of calls.

use strict;
use Stackproof;

my $THREADS = 3;

unsupported('threads') unless eval { require threads };

sub fetch {
    local $Stackproof::thread_name = 'fetcher';
    park(threads => $THREADS);
}

sub descend {
    my $depth = shift;
    return descend($depth - 1) if $depth;
    local $Stackproof::thread_name = 'parser';
    park(threads => $THREADS);
}

threads->create(\&fetch);
threads->create(\&descend, 2);
park(threads => $THREADS);
