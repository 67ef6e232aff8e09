# TRUTH: Clients long-poll a threaded Flask app, whose threads wait on a condition for up to a second by design; other requests are quick.
# EXPECT: nothing
# NEEDS: gunicorn python3-flask
. "$(dirname "$0")/../lib.sh"
start_gunicorn 18080 -k gthread --threads 24
warm /profile
for _ in 1 2 3 4 5 6; do spawn curl -s "http://127.0.0.1:18080/updates?[1-30]"; done
traffic 30 '/profile*49' /post
record "$APP"
fast / p90 30
