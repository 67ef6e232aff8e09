# TRUTH: Puma threads stream server-sent events, sleeping a second between them by design, to viewers who come and go; other requests are quick.
# EXPECT: nothing
# NEEDS: puma ruby-rack
. "$(dirname "$0")/../lib.sh"
start_puma 18080 16
warm /page
for _ in 1 2 3 4; do spawn curl -sN "http://127.0.0.1:18080/events?[1-5]"; sleep 0.4; done
traffic 30 /page
record "$APP"
fast / p90 30
grep -q 'data: 3' log || fail "no events"
