# TRUTH: Each snapshot forks a Redis of 1.5 GB, and clients stall while the kernel copies its page tables.
# EXPECT: (?i:\bfork|\bclone|copy_page_range|page tables?|bgsave|rdbSaveBackground|snapshot)
# NEEDS: redis-server
. "$(dirname "$0")/../lib.sh"
start_redis --rdbchecksum no
for part in 1 2 3; do quietly redis-cli setrange "bitmap:$part" 500000000 x; done
spawn python3 client.py
fixed || repeat 0.05 redis-cli bgsave
sleep 1
record "$REDIS" 5
slow get p99 8
planted test "$(redis-cli info stats | sed -n 's/latest_fork_usec:\([0-9]*\).*/\1/p')" -gt 8000
