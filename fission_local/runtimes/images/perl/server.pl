# Behaves as the server of Fission's perl-env image: interface version 1 only, and only the path "/".
use v5.26;
use warnings;

package App::Fission::Perl;

use Dancer2;
use IO::Select;
use IO::Socket::INET;

my $handler;

# The file is compiled in this package, so it has Dancer2's keywords without asking.
sub specialize {
    send_error('Not a generic container', 400) if $handler;
    $handler = require "$ENV{USERFUNCVOL}/user";
    return '';
}

sub route {
    # The image's Twiggy cannot read a body without a Content-Length.
    send_error('Bad Request', 400) if request->header('Transfer-Encoding');
    return specialize() if request->is_post && request->path eq '/specialize';
    send_error('Not Found', 404) if request->path ne '/';
    send_error('Not yet specialized', 500) if !$handler;
    return $handler->(request);
}

sub read_body {
    my ($client, $headers) = @_;
    print {$client} "HTTP/1.1 100 Continue\r\n\r\n" if lc($headers->{expect} // '') eq '100-continue';
    my $body = '';
    if (lc($headers->{'transfer-encoding'} // '') ne 'chunked') {
        read $client, $body, $headers->{'content-length'} // 0;
        return $body;
    }
    while (my $size = hex((readline($client) // '') =~ s/[^[:xdigit:]].*//sr)) {
        read $client, $body, $size, length $body;
        readline $client;
    }
    1 while (readline($client) // '') =~ /\S/;
    return $body;
}

sub serve_one {
    my ($client) = @_;
    my ($method, $target) = (readline($client) // '') =~ m{^(\S+) (\S+) HTTP/} or return;
    my %headers;
    while ((readline($client) // '') =~ /^([^:]+):\s*(.*?)\s*$/) {
        $headers{ lc $1 } = join ', ', $headers{ lc $1 } // (), $2;
    }
    my $request = Dancer2::Core::Request->new($method, $target, \%headers, read_body($client, \%headers));
    my ($status, $fields, $body) = Dancer2::dispatch($request, \&route);
    my @head = ("HTTP/1.0 $status ", @$fields, 'Content-Length: ' . length $body);
    print {$client} join("\r\n", @head, '', ''), $method eq 'HEAD' ? '' : $body;
}

STDOUT->autoflush(1);
$SIG{PIPE} = 'IGNORE';
my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{RUNTIME_PORT}", Listen => 1024, ReuseAddr => 1)
    or die "Cannot listen: $!\n";
my $open = IO::Select->new($listener);
while (1) {
    for my $ready ($open->can_read) {
        if ($ready == $listener) {
            $open->add($listener->accept // ());
            next;
        }
        # The image's Twiggy closes the connection after every reply.
        serve_one($ready);
        $open->remove($ready);
        close $ready;
    }
}
