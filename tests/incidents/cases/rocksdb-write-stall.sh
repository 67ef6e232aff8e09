# TRUTH: RocksDB's flushes are limited to 2 MB a second, so the writer stalls in DelayWrite until they catch up.
# EXPECT: DelayWrite|RateLimiter|(?i:write stall|rate limit)
# REASON: condition|lock|sleep
# NEEDS: rocksdb-tools
. "$(dirname "$0")/../lib.sh"
spawn db_bench --db="$T/data" --benchmarks=fillrandom --duration=30 --compression_type=none \
	--write_buffer_size=1000000 --rate_limiter_bytes_per_sec=2000000
sleep 1
record "$LAST"
