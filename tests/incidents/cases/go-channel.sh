# TRUTH: 12 goroutines block in enqueueAudit, sending on a full channel that is drained once in 20 ms.
# EXPECT: enqueueAudit
# REASON: condition|lock|pipe
# NEEDS: golang-go
. "$(dirname "$0")/../lib.sh"
start_go
load /chan 12
record "$SERVER"
latency_at_least 100
