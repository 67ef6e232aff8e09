# TRUTH: A batch job spends nearly all its time in fetch_invoice, making one request after another to a server that takes 300 ms.
# EXPECT: fetch_invoice
# REASON: network|poll
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
upstream "$(broken_or_fixed 0.3 0.002)"
use python
spawn /usr/bin/python3 client.py
sleep 1
record "$LAST"
