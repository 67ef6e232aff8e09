# TRUTH: 16 clients commit tiny inserts with synchronous_commit=on, and queue on the WALWrite lock behind the flush of the log.
# EXPECT: XLogFlush|XLogWrite|issue_xlog_fsync|RecordTransactionCommit|WALWrite|pg_wal|\bWAL\b|write-ahead
# REASON: lock|condition|disk
# NEEDS: postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres -c synchronous_commit="$(broken_or_fixed on off)"
echo 'insert into pgbench_history(tid) values (1);' >client.sql
spawn pgbench -n -f client.sql -c 16 -T 300
sleep 1
record "$SERVER"
