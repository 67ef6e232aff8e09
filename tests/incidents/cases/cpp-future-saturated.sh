# TRUTH: With 16 clients, all 8 workers always wait in ask_pricing on a std::future from one slow backend thread.
# EXPECT: ask_pricing
# REASON: lock|condition
# NEEDS: g++
. "$(dirname "$0")/../lib.sh"
start_cpp
load /future 16
record "$SERVER"
latency_at_least 150
