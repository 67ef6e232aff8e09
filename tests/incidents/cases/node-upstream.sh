# TRUTH: Each request awaits, in fetchPrice, an upstream that takes 200 ms.
# EXPECT: fetchPrice|\b18081\b
# REASON: network|poll
# NEEDS: nodejs
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_node
load /upstream 8
record "$SERVER"
latency_at_least 180
