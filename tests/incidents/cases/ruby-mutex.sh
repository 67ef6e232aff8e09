# TRUTH: 8 threads queue in update_cart on a Mutex that each holds for 20 ms.
# EXPECT: update_cart
# REASON: lock|condition
# NEEDS: ruby
. "$(dirname "$0")/../lib.sh"
start_ruby
load /lock 8
record "$SERVER"
latency_at_least 60
