# One thread, parked in calls through a method, a loop, an `eval` and an anonymous sub.

use strict;
use Stackproof;

sub weigh {
    park();
}

sub Shelf::arrange {
    my ($self, $weigher) = @_;
    for my $item (@$self) {
        eval { $weigher->($item) };
    }
}

sub main {
    my $shelf = bless [1], 'Shelf';
    $shelf->arrange(sub { weigh(@_) });
}

main();
