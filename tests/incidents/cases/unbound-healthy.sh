# TRUTH: Unbound answers about 20 queries a second from its own data, and nothing is wrong.
# EXPECT: nothing
# NEEDS: unbound bind9-dnsutils
. "$(dirname "$0")/../lib.sh"
start_unbound
repeat 2 dig @127.0.0.1 -p 18080 shop.internal.
record "$SERVER"
latency_at_least 0
