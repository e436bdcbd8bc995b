# Formats the documentation of some of Perl's own modules, as text and as a manual page.

use strict;
use warnings;
use Pod::Man;
use Pod::Text;

my @sources = map { $INC{$_} } qw(Pod/Man.pm Pod/Text.pm);
for my $class (qw(Pod::Text Pod::Man)) {
    for my $source (@sources) {
        my $formatter = $class->new;
        $formatter->output_string(\my $formatted);
        $formatter->parse_file($source);
        die "$class made nothing of $source" unless $formatted;
    }
}
