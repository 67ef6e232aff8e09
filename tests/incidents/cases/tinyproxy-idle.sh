# TRUTH: tinyproxy has passed on a request and is now idle.
# EXPECT: nothing
# NEEDS: tinyproxy-bin
. "$(dirname "$0")/../lib.sh"
upstream 0
start_tinyproxy
quietly curl -sf --noproxy '' -x "$URL" http://127.0.0.1:18081/
sleep 1
record "$SERVER"
