# Runs inside Fission's Perl image: exports the variables, loads the handler, and translates each call.
# The function's own file follows at the end, untouched, after one line of settings.
package FissionAdapter;

use strict;
use warnings;

use Encode ();
use File::Glob ();
use JSON::PP ();
use MIME::Base64 ();

my $SERVER = 'App::Fission::Perl';
my %ENVELOPE_KEYS = map { $_ => 1 } qw(body status statusCode headers isBase64Encoded);
# These count only beside `statusCode`, so that data with a key of the same name stays data.
my %LAMBDA_KEYS = map { $_ => 1 } qw(cookies multiValueHeaders statusDescription);
# Taken now, in case the function defines subs of the same names.
my %DANCER = map { $_ => $SERVER->can($_) } qw(status content_type response_header push_response_header);
my $JSON = JSON::PP->new->canonical->allow_nonref->convert_blessed;

sub slurp {
    my ($path) = @_;
    open my $file, '<:raw', $path or return;
    local $/;
    return scalar <$file>;
}

sub export_variables {
    for my $path (File::Glob::bsd_glob(($ENV{FISSION_SECRETS_DIR} || '/secrets') . '/*/*/*')) {
        my ($name) = $path =~ m{/([A-Za-z_][A-Za-z0-9_]*)\z} or next;
        my $value = slurp($path);
        if (defined $value) { $ENV{$name} = $value } else { warn "cannot set the variable $name: $!\n" }
    }
}

sub load {
    my ($line, $code) = slurp(__FILE__) =~ /\n__END__\n([^\n]*)\n(.*)\z/s;
    my $settings = JSON::PP::decode_json($line);
    $code = Encode::encode('UTF-8', Encode::decode('UTF-16', $code)) if $code =~ /\A(?:\xFF\xFE|\xFE\xFF)/;
    $code =~ s/\A\xEF\xBB\xBF//;
    $code =~ s/\r\n/\n/g;
    (my $label = $settings->{file}) =~ s/[^ !#-~]/_/g;
    my $source = qq{package $SERVER;\n#line 1 "$label"\n$code};    # that package has Dancer2's keywords

    # Loaded as a file, and not by eval, so that __DATA__ works and this file's pragmas stay here.
    my $name = 'fission-function.pl';
    unshift @INC, sub {
        return if $_[1] ne $name;
        open my $file, '<', \$source or die $!;
        return $file;
    };
    my $last = do $name;
    die $@ if $@;

    my $symbol = $settings->{symbol};
    return $last if !$symbol && ref $last eq 'CODE';
    $symbol ||= 'handler';
    for my $package ($SERVER, $code =~ /^\s*package\s+([\w:]+)/mg) {
        my $handler = $package->can($symbol);
        return $handler if $handler;
    }
    die "$label has no sub named $symbol" . ($settings->{symbol} ? '' : ', and does not end in a code reference') . "\n";
}

sub is_envelope {
    my ($result) = @_;
    return 0 if ref $result ne 'HASH';
    return 0 if grep { !$ENVELOPE_KEYS{$_} && !($LAMBDA_KEYS{$_} && $result->{statusCode}) } keys %$result;
    return 0 if grep { ref($result->{$_} // {}) ne 'HASH' } qw(headers multiValueHeaders);
    my $status = $result->{status} // $result->{statusCode};
    return defined $status ? scalar($status =~ /\A[2-5][0-9][0-9]\z/) : exists $result->{body};
}

# Without `use utf8`, a file's literals are UTF-8 bytes, as are the variables; parameters are characters.
sub as_characters {
    my ($value) = @_;
    return [ map { as_characters($_) } @$value ] if ref $value eq 'ARRAY';
    return { map { as_characters($_) } %$value } if ref $value eq 'HASH';
    return $value if ref $value || !defined $value || utf8::is_utf8($value) || "$value" !~ /[\x80-\xFF]/;
    utf8::decode($value);
    return $value;
}

sub as_list { ref $_[0] eq 'ARRAY' ? @{ $_[0] } : $_[0] }

sub reply {
    my ($result) = @_;
    my $envelope = is_envelope($result) ? $result : { body => $result };
    my $body = $envelope->{body} // '';
    if ($envelope->{isBase64Encoded}) {
        $body = MIME::Base64::decode_base64($body);
        $DANCER{content_type}->('application/octet-stream');
    }
    elsif (ref $body eq 'HASH' || ref $body eq 'ARRAY') {
        $body = $JSON->encode(as_characters($body));
        utf8::upgrade($body);
        $DANCER{content_type}->('application/json');
    }
    my $status = $envelope->{status} // $envelope->{statusCode};
    $DANCER{status}->($status) if $status;
    for my $headers (map { $envelope->{$_} // () } qw(headers multiValueHeaders)) {
        for my $name (sort keys %$headers) {
            my ($first, @more) = as_list($headers->{$name});
            if (lc $name eq 'content-type') { $DANCER{content_type}->($first) }
            else { $DANCER{response_header}->($name => $first) }
            $DANCER{push_response_header}->($name => $_) for @more;
        }
    }
    $DANCER{push_response_header}->('Set-Cookie' => $_) for as_list($envelope->{cookies} // []);
    return $body if ref $body;

    # Dancer2 encodes text itself, and needs bytes for every other type.
    return as_characters($body) if ($DANCER{content_type}->() || 'text/html') =~ /\Atext/;
    utf8::encode($body) if utf8::is_utf8($body);
    return $body;
}

STDOUT->autoflush(1);
export_variables();
my $handler = load();
my $takes_nothing = do {
    # A sub with an empty signature dies when it is passed the request.
    require B::Deparse;
    (eval { B::Deparse->new->coderef2text($handler) } // '') =~ /\A\(\)\s*\{|Too many arguments[^\n]*unless \@_ <= 0/;
};

sub { reply(scalar $handler->($takes_nothing ? () : @_)) };
