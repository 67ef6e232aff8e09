# TRUTH: lighttpd serves a static file about 200 times a second, and nothing is wrong.
# EXPECT: nothing
# NEEDS: lighttpd
. "$(dirname "$0")/../lib.sh"
start_lighttpd
load /index.html 2
record "$SERVER"
latency_at_least 0
