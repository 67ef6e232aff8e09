# TRUTH: Redis is idle.
# EXPECT: nothing
# NEEDS: redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
sleep 1
record "$SERVER"
