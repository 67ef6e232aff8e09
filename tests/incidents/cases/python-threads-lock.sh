# TRUTH: A thread for each request queues in update_cart on a threading.Lock that each holds for 20 ms.
# EXPECT: update_cart
# REASON: lock|condition
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
use python
serve "${PYTHON:-/usr/bin/python3}" threaded_shop.py
load /lock 8
record "$SERVER"
latency_at_least 60
