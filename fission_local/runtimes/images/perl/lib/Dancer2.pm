# The keywords of Dancer2 that handlers use.
package Dancer2;

use v5.26;
use warnings;
use utf8 ();

use Dancer2::Core::Request;
use Encode ();
use JSON::PP ();

our ($REQUEST, $STATUS, @HEADERS);

my %TYPES = (json => 'application/json', html => 'text/html', text => 'text/plain', xml => 'application/xml');
my %STATUSES = (
    ok => 200, created => 201, accepted => 202, no_content => 204, bad_request => 400, unauthorized => 401,
    forbidden => 403, not_found => 404, conflict => 409, error => 500, internal_server_error => 500,
);

# Without an argument, the keywords for the status and the type only read.
sub set_status { @_ ? ($STATUS = $STATUSES{ $_[0] } // $_[0]) : $STATUS }
sub add_header { push @HEADERS, [@_] }

sub set_type {
    set_header('Content-Type', $TYPES{ lc $_[0] } // $_[0]) if @_;
    my ($type) = grep { lc $_->[0] eq 'content-type' } @HEADERS;
    return $type->[1];
}

sub set_header {
    while (my ($name, $value) = splice @_, 0, 2) {
        @HEADERS = ((grep { lc $_->[0] ne lc $name } @HEADERS), [$name, $value]);
    }
}

# Leaves the handler at once, with this body.
sub halt { die bless { body => $_[0] }, 'Dancer2::Halt' }

my %KEYWORDS = (
    request              => sub :prototype() { $REQUEST },
    true                 => sub :prototype() { 1 },
    false                => sub :prototype() { 0 },
    status               => \&set_status,
    content_type         => \&set_type,
    response_header      => \&set_header,
    response_headers     => \&set_header,
    push_response_header => \&add_header,
    halt                 => \&halt,
    request_header       => sub { $REQUEST->header(@_) },
    send_error           => sub { set_status($_[1] // 500); set_type('html'); halt($_[0]) },
    redirect             => sub { set_status($_[1] // 302); set_header(Location => $_[0]); halt('') },
    to_json              => sub { JSON::PP->new->allow_nonref->encode($_[0]) },
    from_json            => sub { JSON::PP->new->allow_nonref->decode($_[0]) },
    encode_json          => sub { JSON::PP::encode_json($_[0]) },
    decode_json          => sub { JSON::PP::decode_json($_[0]) },
    send_as              => sub {
        my ($format, $data) = @_;
        set_type($format eq 'plain' ? 'text' : $format);
        halt(lc $format eq 'json' ? JSON::PP::encode_json($data) : $data);
    },
    (map { my $name = $_; $name => sub { $REQUEST->$name(@_) } } qw(param params query_parameters body_parameters)),
    (map { my $level = $_; $level => sub { say STDERR "$level> ", @_ } } qw(debug info warning error)),
);

sub import {
    my $caller = caller;
    $_->import for qw(strict warnings utf8);
    no strict 'refs';
    no warnings qw(redefine prototype);
    *{"${caller}::$_"} = $KEYWORDS{$_} for keys %KEYWORDS;
}

# Runs a route, and returns its status, header lines and bytes. A reference that it returns is only turned into text.
sub dispatch {
    (local $REQUEST, my $route) = @_;
    local $STATUS  = 200;
    local @HEADERS = (['Content-Type', 'text/html']);
    my $body;
    if (!eval { $body = $route->(); 1 }) {
        if (ref $@ eq 'Dancer2::Halt') {
            $body = $@->{body};
        }
        else {
            say STDERR "Route exception: $@";
            ($STATUS, $body, @HEADERS) = (500, 'Error 500 - Internal Server Error', ['Content-Type', 'text/html']);
        }
    }
    $body = $STATUS =~ /^[23]04$/ ? '' : '' . ($body // '');
    my $is_text = set_type() =~ m{^text/};
    set_type(set_type() . '; charset=UTF-8') if $is_text && set_type() !~ /charset/i;
    $body = Encode::encode('UTF-8', $body) if $is_text;
    # Only text is encoded. In any other body, a wide character garbles the image's reply.
    return (500, [], 'Wide character in the body') if !utf8::downgrade($body, 1);
    my @lines = map { "$_->[0]: $_->[1]" =~ s/[\r\n]+/ /gr } grep { lc $_->[0] ne 'content-length' } @HEADERS;
    return ($STATUS, \@lines, $body);
}

1;
