# TRUTH: Each goroutine waits in fetchPrice for an upstream that takes 200 ms.
# EXPECT: fetchPrice|\b18081\b
# REASON: network|poll|condition
# NEEDS: golang-go
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_go
load /upstream 12
record "$SERVER"
latency_at_least 180
