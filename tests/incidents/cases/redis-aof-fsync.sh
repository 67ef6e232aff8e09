# TRUTH: With appendfsync always and a load of SETs, the event loop waits in fdatasync on the append-only file.
# EXPECT: flushAppendOnlyFile|(?i:append-?only|\baof\b)
# REASON: disk
# NEEDS: redis-server
. "$(dirname "$0")/../lib.sh"
start_redis --appendonly yes --appendfsync "$(broken_or_fixed always everysec)"
spawn timeout 30 redis-benchmark -s "$T/redis.sock" -t set -c 4 -n 100000000 -q
sleep 1
record "$SERVER"
