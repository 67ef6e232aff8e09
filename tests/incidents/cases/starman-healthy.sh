# TRUTH: Starman's 4 workers answer about 200 trivial requests a second, and nothing is wrong.
# EXPECT: nothing
# NEEDS: starman
. "$(dirname "$0")/../lib.sh"
start_starman
load /health 2
record "$SERVER"
latency_at_least 0
