# TRUTH: Apache httpd has passed on a few requests and is now idle.
# EXPECT: nothing
# NEEDS: apache2-bin
. "$(dirname "$0")/../lib.sh"
upstream 0
start_apache
serve_a_little
record "$SERVER"
