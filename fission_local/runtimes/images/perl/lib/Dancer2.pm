# The keywords of Dancer2 that handlers use.
package Dancer2;

use v5.26;
use warnings;
use utf8 ();

use Dancer2::Core::Request;
use Encode ();
use JSON::PP ();
use List::Util ();

our ($REQUEST, $STATUS, @HEADERS);

my %TYPES = (json => 'application/json', html => 'text/html', text => 'text/plain', xml => 'application/xml');
my %STATUSES = (error => 500, reverse qw(
    100 continue 101 switching_protocols 102 processing 200 ok 201 created 202 accepted
    203 non_authoritative_information 204 no_content 205 reset_content 206 partial_content 207 multi_status
    208 already_reported 300 multiple_choices 301 moved_permanently 302 found 303 see_other 304 not_modified
    305 use_proxy 306 switch_proxy 307 temporary_redirect 400 bad_request 401 unauthorized 402 payment_required
    403 forbidden 404 not_found 405 method_not_allowed 406 not_acceptable 407 proxy_authentication_required
    408 request_timeout 409 conflict 410 gone 411 length_required 412 precondition_failed
    413 request_entity_too_large 414 request_uri_too_long 415 unsupported_media_type
    416 requested_range_not_satisfiable 417 expectation_failed 422 unprocessable_entity 423 locked
    424 failed_dependency 425 unordered_collection 426 upgrade_required 428 precondition_required
    429 too_many_requests 431 request_header_fields_too_large 451 unavailable_for_legal_reasons
    500 internal_server_error 501 not_implemented 502 bad_gateway 503 service_unavailable 504 gateway_timeout
    505 http_version_not_supported 506 variant_also_negotiates 507 insufficient_storage 508 loop_detected
    509 bandwidth_limit_exceeded 510 not_extended 511 network_authentication_required
));

# Without an argument, the keywords for the status and the type only read.
sub set_status { @_ ? ($STATUS = $STATUSES{ lc $_[0] =~ s/\W/_/gr } // $_[0]) : $STATUS }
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

# As in Dancer2, the headers of every answer pass through here.
sub Dancer2::Core::Response::headers_to_array { [ map {@$_[ 0, 1 ]} @HEADERS ] }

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
    my @fields = List::Util::pairs(@{ Dancer2::Core::Response->headers_to_array });
    my @lines = map { "$_->[0]: $_->[1]" =~ s/[\r\n]+/ /gr } grep { lc $_->[0] ne 'content-length' } @fields;
    return ($STATUS, \@lines, $body);
}

1;
