# TRUTH: A gunicorn worker's 8 threads queue in update_cart on a threading.Lock that each holds for 20 ms.
# EXPECT: update_cart
# REASON: lock|condition
# NEEDS: gunicorn python3-flask python3-requests
. "$(dirname "$0")/../lib.sh"
start_gunicorn --threads 8
load /lock 8 2
record "$SERVER"
latency_at_least 60
