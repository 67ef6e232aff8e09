# TRUTH: Varnish passes each request to a backend, 127.0.0.1:18081, that takes 200 ms.
# EXPECT: \b18081\b|V1F_FetchRespHdr|backend
# REASON: network|poll|condition
# NEEDS: varnish
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_varnish
load / 6
record "$SERVER"
latency_at_least 180
