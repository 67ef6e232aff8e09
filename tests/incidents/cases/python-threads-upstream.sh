# TRUTH: A thread for each request waits in fetch_price for an upstream that takes 200 ms.
# EXPECT: fetch_price
# REASON: network|poll
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
upstream 0.2
use python
serve "${PYTHON:-/usr/bin/python3}" threaded_shop.py
load /upstream 8
record "$SERVER"
latency_at_least 180
