# TRUTH: A transaction updates a hot row and sleeps 0.5 s before it commits, and 8 clients queue on that row.
# EXPECT: ProcSleep|WaitOnLock|\bLockAcquire|XactLockTableWait|LockTuple|heap_lock_tuple|heap_acquire_tuplock|(?i:(?:row|tuple|transaction) lock|lock: ?(?:transactionid|tuple))
# REASON: lock|condition|poll
# NEEDS: postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
update='update pgbench_branches set bbalance = bbalance + 1 where bid = 1;'
echo "$update" >client.sql
if fixed; then printf '%s\n' "$update" 'select pg_sleep(0.5);'; else printf '%s\n' 'begin;' "$update" 'select pg_sleep(0.5);' 'commit;'; fi >holder.sql
spawn pgbench -n -f holder.sql -c 1 -T 40
spawn pgbench -n -f client.sql -c 8 -R 200 -T 40
sleep 1
record "$SERVER"
