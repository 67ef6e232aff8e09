# TRUTH: 6 of 8 workers wait in await_reply on a condition variable for one slow backend thread.
# EXPECT: await_reply
# REASON: lock|condition
# NEEDS: g++
. "$(dirname "$0")/../lib.sh"
start_cpp
load /cond 6
record "$SERVER"
latency_at_least 60
