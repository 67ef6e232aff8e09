# TRUTH: Starman's 4 workers queue on a file lock, ledger.lock, that each holds for 30 ms.
# EXPECT: post_ledger|ledger\.lock|flock|(?i:file lock)
# REASON: lock
# NEEDS: starman
. "$(dirname "$0")/../lib.sh"
start_starman
load /lock 8
record "$SERVER"
latency_at_least 120
