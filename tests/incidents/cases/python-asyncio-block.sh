# TRUTH: A coroutine calls lookup_user, whose blocking urlopen stops the event loop for 200 ms.
# EXPECT: lookup_user
# REASON: network|poll
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
upstream 0.2
use python
serve /usr/bin/python3 asyncio_shop.py
load /block 4
record "$SERVER"
latency_at_least 300
