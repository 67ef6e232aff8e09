# TRUTH: The workers of PHP's own server wait in fetch_price for an upstream that takes 200 ms.
# EXPECT: fetch_price
# REASON: network|poll
# NEEDS: php-cli
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_php
load /upstream 8
record "$SERVER"
latency_at_least 180
