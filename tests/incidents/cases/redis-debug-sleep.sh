# TRUTH: A client sends DEBUG SLEEP 0.2 twice a second, which blocks the event loop.
# EXPECT: debugCommand|DEBUG SLEEP
# REASON: sleep
# NEEDS: redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
fixed || spawn "${REDIS[@]}" -r 60 -i 0.3 debug sleep 0.2
spawn "${REDIS[@]}" -r 3000 -i 0.01 get a
sleep 1
record "$SERVER"
