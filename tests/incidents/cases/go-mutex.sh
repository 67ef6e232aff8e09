# TRUTH: 12 goroutines queue in updateCart on a sync.Mutex that each holds for 20 ms.
# EXPECT: updateCart
# REASON: lock|condition
# NEEDS: golang-go
. "$(dirname "$0")/../lib.sh"
start_go
load /mutex 12
record "$SERVER"
latency_at_least 100
