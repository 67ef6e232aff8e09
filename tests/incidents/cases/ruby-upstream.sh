# TRUTH: 6 of 8 threads wait in fetch_price for an upstream that takes 200 ms.
# EXPECT: fetch_price
# REASON: network|poll
# NEEDS: ruby
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_ruby
load /upstream 6
record "$SERVER"
latency_at_least 180
