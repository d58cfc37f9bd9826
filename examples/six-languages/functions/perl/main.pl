use strict;
use warnings;

sub handler {
    return "$ENV{GREETING} from Perl\n";
}
