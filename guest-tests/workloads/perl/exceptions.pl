# Dies through `eval`, and calls back from `sort` and from XS, so that whole stacks come and go.

use strict;
use Stackproof;
use List::Util 'reduce';

sub fail {
    my $turns = 30;
    $turns-- while $turns;
    die "it failed\n";
}

sub weigh {
    my ($weight, $turns) = (shift, 10);
    $turns-- while $turns;
    return $weight;
}

sub combine {
    my $turns = 10;
    $turns-- while $turns;
    return $a + $b;
}

sub step {
    eval { fail() };
    my @sorted = sort { weigh($a) <=> weigh($b) } 3, 1, 2;
    return reduce { combine() } @sorted;
}

churn(\&step, leaves => [qw(main::fail main::weigh main::combine)]);
