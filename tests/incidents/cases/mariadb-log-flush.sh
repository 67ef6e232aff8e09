# TRUTH: 8 clients update single rows with innodb_flush_log_at_trx_commit=1, so each commit waits for the flush of the redo log.
# EXPECT: ha_commit|trans_commit|log_write_up_to|ib_logfile|(?i:redo log|\bcommit)
# REASON: disk|lock|condition
# NEEDS: mariadb-server sysbench
. "$(dirname "$0")/../lib.sh"
start_mariadb --innodb-flush-log-at-trx-commit="$(broken_or_fixed 1 2)"
spawn "${SYSBENCH[@]}" oltp_update_non_index --rand-type=uniform --threads=8 run
sleep 1
record "$SERVER"
