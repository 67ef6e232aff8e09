# TRUTH: ask_scorer writes a length and then a body, so Nagle's algorithm holds the body until the peer's delayed ACK, 40 ms later; the peer itself is quick.
# EXPECT: (?i:nagle|delayed[- ]ack|nodelay|acknowledg|\bACK\b)
# NEEDS: gunicorn python3-flask
. "$(dirname "$0")/../lib.sh"
serve 18081 python3 scorer.py
start_gunicorn 18080 -w 4
warm /score
traffic 14 /score
record "$APP"
slow /score p50 35
