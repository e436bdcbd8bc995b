# One thread that splits its processor time unevenly among subs, and clocks each of them.

use strict;
use Stackproof;
use Time::HiRes ();

my $DEPTH = 30;
# Most stretches are far shorter than the time between two samples, so that a profiler's own cost
# at one sample says nothing of where the next one lands.
my $LAPS = 12;

sub shallow {
    my ($turns, $start) = (shift, clock());
    $turns-- while $turns > 0;
    return clock() - $start;
}

sub deep {
    my ($turns, $start) = (shift, clock());
    $turns-- while $turns > 0;
    return clock() - $start;
}

sub descend {
    my ($depth, $turns) = @_;
    return $depth ? descend($depth - 1, $turns) : deep($turns);
}

sub callee {
    my ($turns, $start) = (shift, clock());
    $turns-- while $turns > 0;
    return clock() - $start;
}

sub calling {
    my ($turns, $callee_turns, $start) = (@_, clock());
    $turns-- while $turns > 0;
    return (clock() - $start, callee($callee_turns));
}

sub in_c {
    my $start = clock();
    my $count = $_[0] =~ tr/a-y//;
    return clock() - $start;
}

my $turns = turns_per_millisecond(\&shallow);
my $text = 'x' x (9 * turns_per_millisecond(sub { in_c('x' x shift) }));
my $clocks = Stackproof::Clocks->new;

sub step {
    # Tracing is slow, and each lap makes the same calls.
    my $laps = $DB::trace ? 1 : $LAPS;
    my $start = clock();
    my $clocked = $clocks->add('main::in_c', in_c($text));
    while ($laps--) {
        $clocked += $clocks->add('main::shallow', shallow($turns * 1.3));
        $clocked += $clocks->add('main::deep', descend($DEPTH, $turns * 0.6));
        my ($own, $inner) = calling($turns * 0.3, $turns * 0.9);
        $clocked += $clocks->add('main::calling', $own) + $clocks->add('main::callee', $inner);
    }
    $clocks->publish;
    $clocks->add($Stackproof::REST, abs(clock() - $start - $clocked));
}

churn(\&step, leaves => [qw(main::in_c main::shallow main::deep main::callee)], shares => 'functions');
