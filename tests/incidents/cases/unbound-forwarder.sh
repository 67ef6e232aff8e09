# TRUTH: Unbound forwards each query over UDP to a name server, 127.0.0.1:18081, that takes 200 ms.
# EXPECT: \b18081\b
# REASON: network|poll
# NEEDS: unbound bind9-dnsutils
. "$(dirname "$0")/../lib.sh"
spawn /usr/bin/python3 "$PROGRAMS/slow_resolver.py"
await sh -c 'ss -Hlun | grep :18081'
start_unbound
repeat 4 sh -c 'exec dig @127.0.0.1 -p 18080 "host$$.example."'
record "$SERVER"
latency_at_least 180
