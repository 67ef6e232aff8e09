# TRUTH: Redis answers 100 INCRs a second with no persistence, and nothing is wrong.
# EXPECT: nothing
# NEEDS: redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
spawn "${REDIS[@]}" -r 3000 -i 0.01 incr a
sleep 1
record "$SERVER"
