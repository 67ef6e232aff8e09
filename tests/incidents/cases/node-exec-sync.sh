# TRUTH: execSync in renderThumbnail blocks the event loop for 50 ms a request.
# EXPECT: renderThumbnail
# REASON: child|poll|pipe
# NEEDS: nodejs
. "$(dirname "$0")/../lib.sh"
start_node
load /exec 8
record "$SERVER"
latency_at_least 150
