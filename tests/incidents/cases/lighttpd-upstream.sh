# TRUTH: lighttpd proxies 8 clients to an upstream, 127.0.0.1:18081, that takes 250 ms.
# EXPECT: \b18081\b
# REASON: network|poll
# NEEDS: lighttpd
. "$(dirname "$0")/../lib.sh"
upstream 0.25
start_lighttpd
load /upstream 8
record "$SERVER"
latency_at_least 230
