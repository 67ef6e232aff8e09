# TRUTH: 4 of a gunicorn worker's 8 threads wait in fetch_price for an upstream that takes 200 ms.
# EXPECT: fetch_price
# REASON: network|poll
# NEEDS: gunicorn python3-flask python3-requests
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_gunicorn --threads 8
load /upstream 4 2
record "$SERVER"
latency_at_least 180
