# shellcheck shell=bash
# A user's own client and server, in the directory kv. They need only Debian's essential Perl.

write_client_and_server() {
    mkdir kv
    cat >kv/server <<'END'
#!/usr/bin/perl
use IO::Socket::INET;
$| = 1;
my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:7000", Listen => 5, ReuseAddr => 1) or die;
print "listening\n";
while (my $client = $listener->accept) {
    while (<$client>) {
        if (!/^get/) { warn "refused the request $_"; last }
        print $client "value\n";
    }
}
END
    cat >kv/client <<'END'
#!/usr/bin/perl
use IO::Socket::INET;
sub now { my $time = pack "q2"; syscall 228, 1, $time; my ($s, $ns) = unpack "q2", $time; $s * 1e6 + $ns / 1e3 }
my $server = IO::Socket::INET->new("127.0.0.1:7000") or die;
my @times;
for (1 .. 200) {
    my $start = now;
    print $server "$ARGV[0]\n";
    defined <$server> or die "no answer\n";
    push @times, now() - $start;
}
printf "p99 %.1f\n", (sort { $a <=> $b } @times)[197];
END
    chmod +x kv/server kv/client
}

# shellcheck disable=SC2034 # for the tests
with_server=(--copy kv --server kv/server --ready 7000 --figure 'p99,us,lower,^p99 (\S+)')
