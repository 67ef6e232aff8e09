use strict;
use warnings;
use Fcntl qw(LOCK_EX);
use Time::HiRes qw(sleep);

sub post_ledger {
    open my $file, '>>', 'ledger.lock' or die $!;
    flock $file, LOCK_EX;
    sleep 0.03;
    close $file;
}

sub {
    my ($request) = @_;
    post_ledger() if $request->{PATH_INFO} eq '/lock';
    return [200, ['Content-Type' => 'text/plain'], ['ok']];
};
