# TRUTH: 12 requests queue in reserveStock on a monitor that each holds for 20 ms.
# EXPECT: reserveStock
# REASON: lock|condition
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
start_java
load /sync 12 2
record "$SERVER"
latency_at_least 60
