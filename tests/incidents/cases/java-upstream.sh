# TRUTH: Each request waits in runQuery for an upstream that takes 200 ms.
# EXPECT: runQuery
# REASON: network|poll
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_java
load /upstream 12 2
record "$SERVER"
latency_at_least 180
