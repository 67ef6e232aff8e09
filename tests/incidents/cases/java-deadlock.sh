# TRUTH: Threads took two monitors in opposite orders in transfer, and have been deadlocked since before the recording.
# EXPECT: transfer
# EXPECT: (?i)deadlock
# REASON: lock|condition
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
start_java
load /deadlock 8 2
if curl -s -m 0.5 "$URL/deadlock"; then fail "no deadlock"; fi
record "$SERVER"
