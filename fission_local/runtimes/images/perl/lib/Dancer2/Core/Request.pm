# The part of Dancer2's request that handlers use.
use v5.26;
use warnings;

use Encode ();

# Parameters: a hash of each name's last value, which remembers the others.
package Hash::MultiValue {
    use Hash::Util::FieldHash 'fieldhash';
    use List::Util qw(pairkeys pairs);

    fieldhash my %pairs_of;

    sub new {
        my ($class, @pairs) = @_;
        my $self = bless {@pairs}, $class;
        $pairs_of{$self} = \@pairs;
        return $self;
    }

    sub get        { $_[0]{ $_[1] } }
    sub flatten    { @{ $pairs_of{ $_[0] } } }
    sub keys       { pairkeys $_[0]->flatten }
    sub as_hashref { +{ %{ $_[0] } } }
    sub get_all    { my ($self, $name) = @_; map { $_->[1] } grep { $_->[0] eq $name } pairs $self->flatten }
    sub mixed      { my ($self) = @_; +{ map { my @all = $self->get_all($_); $_ => @all > 1 ? \@all : @all } $self->keys } }
    sub as_hashref_mixed { $_[0]->mixed }
}

package HTTP::Headers::Fast {
    sub header             { $_[0]{ lc $_[1] =~ tr/_/-/r } }
    sub header_field_names { map { s/(\w+)/\u$1/gr } sort keys %{ $_[0] } }
    sub flatten            { my ($self) = @_; map { $_ => $self->header($_) } $self->header_field_names }
}

package Dancer2::Core::Request;

sub new {
    my ($class, $method, $target, $headers, $body) = @_;
    my ($path, $query) = split /\?/, $target, 2;
    my %parts = (method => $method, request_uri => $target, path => $path, query_string => $query // '', body => $body);
    return bless { %parts, headers => bless($headers, 'HTTP::Headers::Fast') }, $class;
}

sub method         { $_[0]{method} }
sub request_method { $_[0]{method} }
sub request_uri    { $_[0]{request_uri} }
sub uri            { $_[0]{request_uri} }
sub path           { $_[0]{path} }
sub path_info      { $_[0]{path} }
sub query_string   { $_[0]{query_string} }
sub body           { $_[0]{body} }
sub content        { $_[0]{body} }
sub headers        { $_[0]{headers} }
sub header         { $_[0]->headers->header($_[1]) }
sub content_type   { $_[0]->header('Content-Type') }
sub content_length { $_[0]->header('Content-Length') }
sub user_agent     { $_[0]->header('User-Agent') }
sub referer        { $_[0]->header('Referer') }
sub host           { $_[0]->header('Host') }
sub address        { '127.0.0.1' }
sub scheme         { 'http' }
sub is_get         { $_[0]->method eq 'GET' }
sub is_head        { $_[0]->method eq 'HEAD' }
sub is_post        { $_[0]->method eq 'POST' }
sub is_put         { $_[0]->method eq 'PUT' }
sub is_patch       { $_[0]->method eq 'PATCH' }
sub is_delete      { $_[0]->method eq 'DELETE' }

sub query_parameters { _parse($_[0]->query_string) }
sub body_parameters  { _parse(($_[0]->content_type // '') =~ m{^application/x-www-form-urlencoded}i ? $_[0]->body : '') }
sub parameters       { Hash::MultiValue->new($_[0]->query_parameters->flatten, $_[0]->body_parameters->flatten) }
sub param            { $_[0]->params->{ $_[1] } }

sub params {
    my ($self, $source) = @_;
    my @sources = map {"${_}_parameters"} $source // qw(query body);
    my %params  = map { %{ $self->$_->mixed } } @sources;
    return wantarray ? %params : \%params;
}

sub _parse {
    my @pairs = map { my ($name, $value) = split /=/, $_, 2; ($name, $value // '') } grep {length} split /[&;]/, $_[0];
    return Hash::MultiValue->new(map { Encode::decode('UTF-8', tr/+/ /r =~ s/%([[:xdigit:]]{2})/chr hex $1/ger) } @pairs);
}

1;
