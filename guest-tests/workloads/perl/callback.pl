# C that calls back into Perl: `sort`, XS, an operator and a pattern. Subs have each kind of name.

use strict;
use Stackproof;
use utf8;
use List::Util 'first';

package Lazy {
    use overload '<' => sub { main::compare() };
}

sub compare {
    my @sorted = sort { by_weight() } 1, 2;
}

sub by_weight {
    my @sorted = sort pèse 1, 2;
}

sub pèse {
    first { Alias::look_up() } 1;
}

sub look_up {
    my sub lexical { 'key' =~ /k(?{ 読む() })/ }
    eval 'lexical(); 1' or die $@;
}

sub 読む {
    park();
}

*Alias::look_up = \&look_up;
my $lazy = bless {}, 'Lazy';
my $is_less = $lazy < 1;
