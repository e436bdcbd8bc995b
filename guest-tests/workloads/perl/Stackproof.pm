# Parks or churns a thread, and tells the agent what the interpreter itself knows of it.
# It loads little, because a guest is often emulated.
package Stackproof;

use strict;

# With this flag each statement can be traced. It also keeps `caller` from searching for the lines
# of statements that were optimised away, which no profiler that reads from outside can see.
BEGIN { $^P = 0x02 }

my $TRACED_ROUNDS = 2;
my $THREAD_CLOCK = 3;
# Under this name a workload clocks the time that belongs to none of its named subs.
our $REST = '[rest]';
our $thread_name = 'main';

open my $reports, '>>', $ENV{STACKPROOF_REPORTS} or die "cannot open the reports: $!";

use Exporter 'import';
our @EXPORT = qw(park churn unsupported clock turns_per_millisecond);

# Spins for ever. Sampling starts once `threads` threads have called this.
sub park {
    my %options = (threads => 1, places => [], @_);
    # One line takes the backtrace, reports it and spins, and neither of the last two makes a frame.
    syswrite $reports, ready(%options); 1 while 1;
}

# Calls a sub for ever. Samples have to show each of `leaves`, and land in each of `places`.
# A workload that keeps clocks says in `shares` whether they are of 'functions' or of 'threads'.
sub churn {
    my ($step, %options) = @_;
    my $rounds = is_traced_copy() ? $TRACED_ROUNDS : -1;
    syswrite $reports, ready(threads => 1, places => [], %options) if $rounds < 0;
    $step->() while $rounds--;
    end_trace(%options);
}

# Ends a workload that needs what this build does not have.
sub unsupported {
    syswrite $reports, line({ unsupported => shift });
    exit;
}

# This thread's processor time, in microseconds.
sub clock { int 1e6 * Time::HiRes::clock_gettime($THREAD_CLOCK) }

# Fits a loop to this machine. The sub takes a number of turns, and gives their time by `clock`.
sub turns_per_millisecond {
    my $work = shift;
    for (my $turns = 100; ; $turns *= 4) {
        # A stall of the machine makes one try longer, and never shorter.
        my ($microseconds) = sort { $a <=> $b } map { $work->($turns) } 1 .. 3;
        return int(1000 * $turns / $microseconds) if $microseconds >= 1000;
    }
}

# The frames of the sub that called this one's caller, outermost first.
sub backtrace {
    my (undef, $file, $line) = caller 1;
    my @frames;
    for (my $level = 2; defined $file; $level++) {
        my (undef, $callers_file, $callers_line, $function) = caller $level;
        unshift @frames, { function => $function // '(main)', file => $file, line => 0 + $line };
        ($file, $line) = ($callers_file, $callers_line);
    }
    return \@frames;
}

sub ready {
    my %options = @_;
    my ($pid, undef, $tid) = split '/', readlink '/proc/thread-self';
    my $thread = {
        name     => $thread_name,
        pid      => 0 + $pid,
        tid      => 0 + $tid,
        identity => 0 + \*_,
        frames   => backtrace(),
        probes   => {},
    };
    return line({ ready => { %options{qw(threads places)}, thread => $thread } });
}

my (%paths, %lines);

# Forks. The copy is traced and gets true; the original waits for it, and runs as it always would.
sub is_traced_copy {
    my $copy = fork // die "cannot fork: $!";
    return $DB::trace = 1 unless $copy;
    waitpid $copy, 0;
    die "the traced run failed\n" if $?;
    return 0;
}

# Perl calls this before each statement while `$DB::trace` is set.
sub DB::DB {
    my $frames = backtrace();
    my ($function, $file, $line) = @{ $frames->[-1] }{qw(function file line)};
    $lines{$file}{$function}{$line} = 1;
    $paths{ join "\0", map { @$_{qw(function file line)} } @$frames } = $frames;
}

sub end_trace {
    $DB::trace = 0;
    my %options = @_;
    my @lines;
    for my $file (keys %lines) {
        while (my ($function, $seen) = each %{ $lines{$file} }) {
            push @lines, { function => $function, file => $file, lines => [ map { 0 + $_ } keys %$seen ] };
        }
    }
    my @paths = map { { frames => $_, cut => \'false', gc => \'false' } } values %paths;
    syswrite $reports, line({ calls => { %options{qw(leaves shares)}, paths => \@paths, lines => \@lines } });
    exit;
}

sub line {
    my $text = json(shift) . "\n";
    utf8::encode($text);
    return $text;
}

# A reference to a scalar is JSON already. No name that is reported consists of digits alone.
sub json {
    my $value = shift;
    return '{' . join(',', map { qq("$_":) . json($value->{$_}) } keys %$value) . '}' if ref $value eq 'HASH';
    return '[' . join(',', map { json($_) } @$value) . ']' if ref $value eq 'ARRAY';
    return $$value if ref $value;
    return $value // 'null' if !defined $value || $value =~ /\A\d+\z/;
    return '"' . $value =~ s/(["\\\x00-\x1f])/sprintf '\u%04x', ord $1/ger . '"';
}

# The workload ends as if by itself, so that a profiler which was launched with it can write.
if (exists $ENV{STACKPROOF_ENDS}) {
    $SIG{TERM} = sub { $SIG{TERM} = 'IGNORE'; exit };
}

# Adds up the processor time of subs, each of which does the same work at every call.
package Stackproof::Clocks;

# A sub that clocks itself misses the start of its first reading and the end of its last.
sub new {
    my @costs = sort { $a <=> $b } map { -Stackproof::clock() + Stackproof::clock() } 0 .. 100;
    return bless { totals => {}, missed_in_each_call => $costs[50] }, shift;
}

sub add {
    my ($self, $name, $microseconds) = @_;
    $microseconds += $self->{missed_in_each_call} if $name ne $REST;
    my $totals = $self->{totals}{$name} //= [ 0, 0, 0, $microseconds ];
    $totals->[0]++;
    $totals->[1] += $microseconds;
    $totals->[2] += $microseconds * $microseconds;
    $totals->[3] = $microseconds if $microseconds < $totals->[3];
    return $microseconds;
}

sub publish {
    my $totals = shift->{totals};
    syswrite $reports, '{"clocks":{' . join(',', map { qq("$_":[) . join(',', @{ $totals->{$_} }) . ']' } keys %$totals) . "}}\n";
}

1;
