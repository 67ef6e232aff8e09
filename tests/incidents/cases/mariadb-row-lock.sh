# TRUTH: A transaction updates a hot row and sleeps 0.5 s before it commits, and 8 clients wait for that InnoDB row lock.
# EXPECT: \block_wait\b|row_search_mvcc|mysql_update|index_read|read_range_first|multi_range_read_next|QUICK_RANGE_SELECT::get_next|(?i:(?:row|record) lock)
# REASON: lock|condition
# NEEDS: mariadb-server sysbench
. "$(dirname "$0")/../lib.sh"
start_mariadb
hold='update sbtest1 set k = 0 where id = 1; do sleep(0.5);'
fixed || hold="begin; $hold commit;"
spawn sh -c "yes '$hold' | head -n 80 | ${SQL[*]} sbtest"
for _ in $(seq 8); do
	spawn sh -c "for i in \$(seq 600); do echo 'update sbtest1 set k = k + 1 where id = 1;'; sleep 0.05; done | ${SQL[*]} sbtest"
done
sleep 1
record "$SERVER"
