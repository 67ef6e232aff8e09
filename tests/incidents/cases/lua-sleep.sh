# TRUTH: A Lua server with one thread sleeps 50 ms in back_off for each request, while other clients queue to be accepted.
# EXPECT: back_off|(?i:sleep)
# REASON: sleep
# NEEDS: lua5.4 lua-socket
. "$(dirname "$0")/../lib.sh"
use lua
serve lua5.4 server.lua
load / 4
record "$SERVER"
latency_at_least 120
