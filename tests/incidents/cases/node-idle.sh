# TRUTH: A Node.js server has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: nodejs
. "$(dirname "$0")/../lib.sh"
start_node
serve_a_little
record "$SERVER"
