# TRUTH: nginx proxies 8 connections to an upstream, 127.0.0.1:18081, that takes 300 ms.
# EXPECT: \b18081\b|ngx_http_upstream|ngx_http_proxy
# REASON: network|poll
# NEEDS: nginx wrk
. "$(dirname "$0")/../lib.sh"
upstream "$(broken_or_fixed 0.3 0.002)"
start_nginx
quietly curl -sf "$URL/upstream"
spawn wrk -t1 -c8 -d30 "$URL/upstream"
sleep 1
record "$SERVER"
