# TRUTH: 12 requests queue in postLedger on a ReentrantLock that each holds for 20 ms.
# EXPECT: postLedger
# REASON: lock|condition
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
start_java
load /lock 12 2
record "$SERVER"
latency_at_least 60
