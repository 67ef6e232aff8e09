# TRUTH: Since before the recording, 6 of tinyproxy's threads have waited for an upstream, 127.0.0.1:18081, that does not answer.
# EXPECT: \b18081\b
# REASON: network|poll
# NEEDS: tinyproxy-bin
. "$(dirname "$0")/../lib.sh"
upstream 60
start_tinyproxy
for _ in $(seq 6); do spawn curl -s --noproxy '' -x "$URL" http://127.0.0.1:18081/; done
sleep 1.5
record "$SERVER"
