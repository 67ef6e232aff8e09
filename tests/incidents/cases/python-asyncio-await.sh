# TRUTH: Each request awaits, in fetch_price, an upstream that takes 200 ms.
# EXPECT: fetch_price|\b18081\b
# REASON: network|poll
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
upstream 0.2
use python
serve /usr/bin/python3 asyncio_shop.py
load /await 8
record "$SERVER"
latency_at_least 180
