# TRUTH: memcached is idle.
# EXPECT: nothing
# NEEDS: memcached
. "$(dirname "$0")/../lib.sh"
start_memcached
sleep 1
record "$SERVER"
