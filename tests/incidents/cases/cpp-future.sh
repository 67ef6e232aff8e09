# TRUTH: 6 of 8 workers wait in ask_pricing on a std::future from one slow backend thread.
# EXPECT: ask_pricing
# REASON: lock|condition
# NEEDS: g++
. "$(dirname "$0")/../lib.sh"
start_cpp
load /future 6
record "$SERVER"
latency_at_least 60
