# TRUTH: Apache httpd proxies 6 clients to an upstream, 127.0.0.1:18081, that takes 200 ms.
# EXPECT: \b18081\b|proxy
# REASON: network|poll
# NEEDS: apache2-bin
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_apache
load / 6
record "$SERVER"
latency_at_least 180
