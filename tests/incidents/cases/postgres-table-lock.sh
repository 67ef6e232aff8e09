# TRUTH: ALTER TABLE queues behind an idle transaction that has read the table, and 8 SELECT clients queue behind the ALTER.
# EXPECT: ProcSleep|WaitOnLock|\bLockAcquire|LockRelationOid|(?i:(?:table|relation) lock|lock: ?relation)
# REASON: lock|condition|poll
# NEEDS: postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
spawn pgbench -n -S -c 8 -R 200 -T 40
spawn sh -c "(echo 'begin; select count(*) from pgbench_accounts;'; sleep 40) | psql"
sleep 0.7
fixed || spawn psql -c 'alter table pgbench_accounts add column x int'
sleep 1
record "$SERVER"
