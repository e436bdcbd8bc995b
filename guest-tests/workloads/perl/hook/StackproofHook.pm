# Gives the truth of an unmodified program, which uses this module as it starts.
# The protocol is described in `src/agent/program/reports.rs`.
package StackproofHook;

# With this flag each statement can be traced. It also keeps `caller` from searching for the lines
# of statements that were optimised away, which no profiler that reads from outside can see.
# It comes first, because the program also calls the modules that this one loads.
BEGIN { $^P = 0x02 }    ## no critic (RequireUseStrict)

use strict;
use Time::HiRes ();

my $FOLDER = __FILE__ =~ s{/[^/]*\z}{}r;
my $THREAD_CLOCK = 3;
my (%noted, %reported);

# Each of these is one line, so that every sample of a hold has the same stack.
sub stackproof_hold { 1 while Time::HiRes::clock_gettime($THREAD_CLOCK) < $_[0] } my $HOLD_LINE = __LINE__;
sub on_signal { stackproof_hold(report_hold()) }

# Reports the backtrace that the hold will have, and gives the time at which it ends.
sub report_hold {
    local $!;
    report('held', $$, $$, __PACKAGE__ . '::stackproof_hold', __FILE__, $HOLD_LINE, map { @$_ } backtrace());
    return Time::HiRes::clock_gettime($THREAD_CLOCK) + readlink "$FOLDER/hold-seconds";
}

# The frames of the sub that called this one's caller, innermost first. Names are in UTF-8.
sub backtrace {
    my (undef, $file, $line) = caller 1;
    my @frames;
    for (my $level = 2; defined $file; $level++) {
        my (undef, $callers_file, $callers_line, $function) = caller $level;
        utf8::encode($function //= '(main)');
        push @frames, [ $function, $file, $line ];
        ($file, $line) = ($callers_file, $callers_line);
    }
    return @frames;
}

# Perl calls this before each statement while `$DB::trace` is set.
sub DB::DB {
    return if $noted{ join "\0", (caller 0)[1], (caller 1)[ 1, 2, 3 ], (caller 2)[3] }++;
    local ($!, $_);
    my @frames = (backtrace(), [ '', '', 0 ]);
    for my $index (1 .. $#frames) {
        my @call = (@{ $frames[$index] }, @{ $frames[ $index - 1 ] }[ 0, 1 ]);
        report('call', @call) unless $reported{"@call"}++;
    }
}

sub wait_at {
    my $gate = shift;
    Time::HiRes::sleep(0.02) while -e "$FOLDER/$gate";
}

# The file is opened each time, since a server may close every descriptor that it was given.
sub report {
    open my $reports, '>>:raw', "$FOLDER/reports" or die "cannot report: $!";
    syswrite $reports, join("\x1f", @_) . "\x1e";
}

# The program is the leader of its group, and the agent is the guest's init.
END {
    if (getpgrp == $$ && getppid == 1) {
        report('ended');
        wait_at('end-gate');
    }
}

$SIG{URG} = \&on_signal;
# The agent repeats its signal, which must not cut short a profiler that is writing.
$SIG{TERM} = sub { $SIG{TERM} = 'IGNORE'; exit } if exists $ENV{STACKPROOF_ENDS};
report('started');
wait_at('start-gate');
$DB::trace = 1 if -e "$FOLDER/trace";

1;
