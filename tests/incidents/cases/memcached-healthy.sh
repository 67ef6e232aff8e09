# TRUTH: memcached answers 100 sets and gets a second, and nothing is wrong.
# EXPECT: nothing
# NEEDS: memcached
. "$(dirname "$0")/../lib.sh"
start_memcached
sleep 1
spawn /usr/bin/python3 "$PROGRAMS/memcached_client.py"
sleep 1
record "$SERVER"
