# TRUTH: 6 requests queue in Squid for its only URL helper, rewrite-url, which takes 100 ms over each.
# EXPECT: rewrite-url|(?i:helper)
# REASON: sleep|network|pipe|poll|child
# NEEDS: squid perl
. "$(dirname "$0")/../lib.sh"
upstream 0
install "$PROGRAMS/scripts/rewrite-url" .
start_squid "url_rewrite_program $T/rewrite-url" 'url_rewrite_children 1 startup=1 queue-size=50'
load http://127.0.0.1:18081/ 6
record "$SERVER"
latency_at_least 300
