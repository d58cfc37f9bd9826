# Runs inside Fission's Perl image: exports the variables, loads the handler, and translates each call.
# The function's own files follow at the end, untouched, after one line of settings. The handler's is the last.
package FissionAdapter;

use strict;
use warnings;

use Digest::SHA ();
use Encode ();
use File::Glob ();
use JSON::PP ();
use List::Util ();
use MIME::Base64 ();
use Time::HiRes ();

my $SERVER = 'App::Fission::Perl';
my %ENVELOPE_KEYS = map { $_ => 1 } qw(body status statusCode headers isBase64Encoded);
# These count only beside `statusCode`, so that data with a key of the same name stays data.
my %LAMBDA_KEYS = map { $_ => 1 } qw(cookies multiValueHeaders statusDescription);
# Taken now, in case the function defines subs of the same names.
my %DANCER = map { $_ => $SERVER->can($_) } qw(status content_type response_header push_response_header);
my $JSON = JSON::PP->new->canonical->allow_nonref->convert_blessed;
my $SECRETS = $ENV{FISSION_SECRETS_DIR} || '/secrets';
my $PLAIN_TEXT = 'text/plain; charset=utf-8';
my $NOT_LOADED = 'The function could not be loaded. See its log.';
my $RETRY_SECONDS = 10;
my $MAX_CAUSE_BYTES = 16 * 1024;
my $TIMED_OUT = "The call ran past the function's timeout.";
my $MARGIN_SECONDS = 0.05;    # The router gives up first.
my $REPEAT_SECONDS = 1;

my ($RECORD, $CODE) = slurp(__FILE__) =~ /\n__END__\n([^\n]*)\n(.*)\z/s;
my $SETTINGS = JSON::PP::decode_json($RECORD);
my @OTHERS = map { [ $_, substr($CODE, 0, $_->{size}, '') ] } @{ $SETTINGS->{others} // [] };
my @SECRET_FOLDERS = grep { -d } File::Glob::bsd_glob("$SECRETS/*/*");
my $TIMEOUT = read_setting('timeout', qr/[0-9]+/);    # 0 for no limit
my ($handler, $takes_nothing, $cause, $retry_at, $is_loading, $folder);

sub slurp {
    my ($path) = @_;
    open my $file, '<:raw', $path or return;
    local $/;
    return scalar <$file>;
}

# A setting that the code was packaged with, unless a mounted Secret has a newer value.
sub read_setting {
    my ($name, $pattern) = @_;
    my @files = grep { -f } map { "$_/" . $SETTINGS->{"${name}_key"} } @SECRET_FOLDERS;
    return (map { (slurp($_) // '') =~ /\A\s*($pattern)\s*\z/ } @files)[-1] // $SETTINGS->{$name};
}

sub export_variables {
    for my $path (File::Glob::bsd_glob("$SECRETS/*/*/*")) {
        my ($name) = $path =~ m{/([A-Za-z_][A-Za-z0-9_]*)\z} or next;
        my $value = slurp($path);
        if (defined $value) { $ENV{$name} = $value } else { warn "cannot set the variable $name: $!\n" }
    }
}

# The image loads one file. So the others are written to a folder, in which the code then runs.
sub unpack_others {
    return if $folder || !@OTHERS;
    require File::Path;
    require File::Spec;
    require File::Temp;
    my $made = File::Temp::tempdir('function-XXXXXXXX', TMPDIR => 1, CLEANUP => 1);
    for (@OTHERS) {
        my ($other, $contents) = @$_;
        my $path = "$made/" . Encode::encode('UTF-8', $other->{path});
        File::Path::make_path($path =~ s{/[^/]*\z}{}r);
        open my $file, '>:raw', $path or die "cannot write $path: $!\n";
        print {$file} $contents and close $file or die "cannot write $path: $!\n";
        chmod $other->{executable} ? 0755 : 0644, $path;
    }
    @INC = ("$made/lib", map { ref ? $_ : File::Spec->rel2abs($_) } @INC);
    chdir $made or die "cannot enter $made: $!\n";
    ($folder, @OTHERS) = ($made);
}

sub find_handler {
    unpack_others();
    my $code = $CODE;
    $code = Encode::encode('UTF-8', Encode::decode('UTF-16', $code)) if $code =~ /\A(?:\xFF\xFE|\xFE\xFF)/;
    $code =~ s/\A\xEF\xBB\xBF//;
    $code =~ s/\r\n/\n/g;
    (my $label = $SETTINGS->{file}) =~ s/[^ !#-~]/_/g;
    my $source = qq{package $SERVER;\n#line 1 "$label"\n$code};    # that package has Dancer2's keywords

    # Loaded as a file, and not by eval, so that __DATA__ works and this file's pragmas stay here.
    my $name = 'fission-function.pl';
    my $hook = sub {
        return if $_[1] ne $name;
        open my $file, '<', \$source or die $!;
        return $file;
    };
    unshift @INC, $hook;
    my $last = do $name;
    my $error = $@;
    @INC = grep { $_ ne $hook } @INC;
    die $error if $error;

    my $symbol = $SETTINGS->{symbol};
    return $last if !$symbol && ref $last eq 'CODE';
    $symbol ||= 'handler';
    for my $package ($SERVER, $code =~ /^\s*package\s+([\w:]+)/mg) {
        my $handler = $package->can($symbol);
        return $handler if $handler;
    }
    die "$label has no sub named $symbol" . ($SETTINGS->{symbol} ? '' : ', and does not end in a code reference') . "\n";
}

sub cause_of {
    my $text = "$_[0]" =~ s/\n?\z/\n/r;
    $text =~ s/^\t[^\n]* called at \Q${\ __FILE__}\E line .*//ms;    # the adapter's part of a backtrace
    $text =~ s/ CODE\(0x\w+\)(?= )//g;                                # its hook in @INC
    $text =~ s{\Q$folder\E/}{}g if $folder;
    utf8::encode($text) if utf8::is_utf8($text);
    $text = substr $text, -$MAX_CAUSE_BYTES if length $text > $MAX_CAUSE_BYTES;
    return Encode::encode('UTF-8', Encode::decode('UTF-8', $text, sub {''}));
}

# To die would fail the specialize call, which Fission then repeats in pod after pod.
sub load {
    my $on_sigterm = $SIG{TERM};
    delete @INC{ grep { !defined $INC{$_} } keys %INC };    # or Perl refuses a module that failed before
    $is_loading = 1;
    $handler = eval { find_handler() };
    my $error = $@;
    $is_loading = 0;
    if ($handler) {
        # A sub with an empty signature dies when it is passed the request.
        require B::Deparse;
        $takes_nothing = (eval { B::Deparse->new->coderef2text($handler) } // '') =~ /\A\(\)\s*\{|Too many arguments[^\n]*unless \@_ <= 0/;
        return undef $cause;
    }
    $SIG{TERM} = $on_sigterm // 'DEFAULT' if ($SIG{TERM} // '') ne ($on_sigterm // '');
    my $found = cause_of($error);
    print STDERR "The function could not be loaded:\n$found" if $found ne ($cause // '');
    ($cause, $retry_at) = ($found, time + $RETRY_SECONDS);
}

sub catch_exit {
    no warnings qw(once redefine);
    *CORE::GLOBAL::exit = sub :prototype(;$) {
        CORE::exit($_[0] // 0) if !$is_loading;
        die sprintf "exit was called while the code was loading at %s line %d.\n", (caller)[ 1, 2 ];
    };
}

# Dancer2 makes a new response for an error, so the header is added where it lists the headers of any.
sub name_revision {
    my $revision = read_setting('revision', qr/[!-~]+/);
    my $listed = Dancer2::Core::Response->can('headers_to_array');
    no warnings qw(once redefine);
    *Dancer2::Core::Response::headers_to_array = sub {
        my @others = List::Util::pairgrep { lc $a ne 'x-app-revision' } @{ $listed->(@_) };
        return [ @others, 'X-App-Revision' => $revision ];
    };
}

sub answer_probe {
    my ($token) = @_;
    utf8::encode($token);
    my $is_deployer = unpack('%32C*', Digest::SHA::sha256_hex($token) ^ $SETTINGS->{token_sha256}) == 0;
    my $report = join(' ', $handler ? 'loaded' : 'failed', sort map { s{.*/}{}r } @SECRET_FOLDERS) . "\n" . ($cause // '');
    my %headers = ('Content-Type' => $PLAIN_TEXT, 'Cache-Control' => 'no-store');
    return { status => 226, headers => \%headers, body => $is_deployer ? $report : '' };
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

# Ends a call that outlives the function's timeout. Fission's router only stops waiting, and goes on using the pod.
sub within_time_limit {
    my ($call) = @_;
    # A process has one alarm. While the user's code has a handler for it, it is theirs.
    return $call->() if !$TIMEOUT || ($SIG{ALRM} || 'DEFAULT') ne 'DEFAULT';
    my ($result, $is_late, $is_running);
    my $interrupt = $SIG{ALRM} = sub {
        return if !$is_running;
        my (undef, $file, $line) = caller;
        print STDERR "A call ran past the function's timeout of $TIMEOUT s, and is being ended. It was at $file line $line.\n"
            if !$is_late++;
        die "$TIMED_OUT\n";
    };
    my $has_returned = eval {
        # Dancer2's `redirect` and `halt` leave by a jump, so the clean-up is a destructor.
        my $guard = bless sub {
            $is_running = 0;
            # `alarm` sets no interval, so a timer that has one is still ours.
            Time::HiRes::setitimer(Time::HiRes::ITIMER_REAL(), 0) if (Time::HiRes::getitimer(Time::HiRes::ITIMER_REAL()))[1];
            $SIG{ALRM} = 'DEFAULT' if ($SIG{ALRM} // '') eq $interrupt;
        }, 'FissionAdapter::Guard';
        $is_running = 1;
        Time::HiRes::setitimer(Time::HiRes::ITIMER_REAL(), $TIMEOUT + $MARGIN_SECONDS, $REPEAT_SECONDS);
        $result = $call->();
        1;
    };
    return $result if $has_returned;
    die $@ if !$is_late;
    return { status => 504, headers => { 'Content-Type' => $PLAIN_TEXT }, body => $TIMED_OUT };
}

sub FissionAdapter::Guard::DESTROY { $_[0]->() }

STDOUT->autoflush(1);
export_variables();
name_revision();
catch_exit();
load();

sub {
    my $token = $_[0]->header('X-Fission-App-Probe');
    return reply(answer_probe($token)) if length $token;
    load() if !$handler && time >= $retry_at;
    return reply({ status => 500, headers => { 'Content-Type' => $PLAIN_TEXT }, body => $NOT_LOADED }) if !$handler;
    my @arguments = $takes_nothing ? () : @_;
    return reply(within_time_limit(sub { scalar $handler->(@arguments) }));
};
