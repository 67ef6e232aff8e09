# TRUTH: Under gunicorn's gevent worker, a page makes three calls through one gateway, and only fetch_suggestions' is slow, at 220 ms.
# EXPECT: fetch_suggestions
# NEEDS: gunicorn python3-gevent python3-flask python3-requests
. "$(dirname "$0")/../lib.sh"
gateway /suggestions="$(broken_or_fixed 220 2)" /user=3 /banner=3
start_gunicorn 18080 -k gevent
warm /home
traffic 20 /home
record "$APP"
slow /home p50 170
