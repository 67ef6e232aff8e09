# TRUTH: In tar | pv -L 1m, pv limits the rate and sleeps, so tar blocks on a full pipe.
# EXPECT: \bpv\b
# REASON: pipe|sleep|poll
# NEEDS: tar pv
. "$(dirname "$0")/../lib.sh"
truncate -s 30M data
spawn sh -c 'tar cf - data | pv -q -L 1m >/dev/null'
sleep 1
record "$LAST"
