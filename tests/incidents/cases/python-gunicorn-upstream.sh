# TRUTH: All 4 sync workers wait in fetch_price for an upstream that takes 200 ms.
# EXPECT: fetch_price
# REASON: network|poll
# NEEDS: gunicorn python3-flask python3-requests
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_gunicorn -w 4
load /upstream 8 2
record "$SERVER"
latency_at_least 180
