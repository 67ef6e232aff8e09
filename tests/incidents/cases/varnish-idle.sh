# TRUTH: Varnish has passed on a few requests and is now idle.
# EXPECT: nothing
# NEEDS: varnish
. "$(dirname "$0")/../lib.sh"
upstream 0
start_varnish
serve_a_little
record "$SERVER"
