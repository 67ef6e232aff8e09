# TRUTH: Squid has passed on a request and is now idle, as is its URL helper.
# EXPECT: nothing
# NEEDS: squid perl
. "$(dirname "$0")/../lib.sh"
upstream 0
install "$PROGRAMS/scripts/rewrite-url" .
start_squid "url_rewrite_program $T/rewrite-url" 'url_rewrite_children 1 startup=1'
quietly curl -sf --noproxy '' -x "$URL" http://127.0.0.1:18081/
sleep 1.5
record "$SERVER"
