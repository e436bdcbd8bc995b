# Short calls that never stop, so that samples land while contexts come and go.

use strict;
use Stackproof;

sub measure {
    my $width = shift;
    $width++ while $width < 20;
    return $width;
}

sub Token::new {
    my ($class, $width) = @_;
    return bless { width => measure($width) }, $class;
}

sub scale {
    my ($width, $sum) = @_;
    for my $turn (1 .. 10) {
        $sum += $width;
    }
    return $sum;
}

sub fibonacci {
    my $index = shift;
    return $index < 2 ? $index : fibonacci($index - 1) + fibonacci($index - 2);
}

sub step {
    return scale(Token->new(0)->{width}) + fibonacci(4);
}

churn(\&step, leaves => [qw(main::measure main::scale main::fibonacci)], places => ['eval-loop']);
