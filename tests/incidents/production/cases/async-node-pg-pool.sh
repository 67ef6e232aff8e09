# TRUTH: In Express, loadWidget's 25 ms queries queue for a pg pool of 2 connections, and the queue is most of the latency.
# EXPECT: loadWidget
# EXPECT: (?i:\bpool\b|acquire|(free|database|spare) connection|semaphore|queue)
# NEEDS: nodejs postgresql npm:express npm:pg
. "$(dirname "$0")/../lib.sh"
start_postgres
serve 18080 node app.js
warm /widget
traffic 50 --burst 25 '/widget*9' /ping
record "$APP"
slow /widget p50 90
