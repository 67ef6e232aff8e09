# TRUTH: Another writer holds BEGIN IMMEDIATE for 0.9 s of each second, so the recorded sqlite3 shell sleeps in its busy handler.
# EXPECT: BusyHandler|BusyCallback|(?i:busy handler|database (?:is )?lock)
# REASON: sleep|lock
# NEEDS: sqlite3
. "$(dirname "$0")/../lib.sh"
quietly sqlite3 shop.db 'pragma journal_mode = wal; create table t(x)'
mkfifo statements
spawn sh -c "(echo .timeout 10000; for i in \$(seq 30); do echo 'begin immediate; insert into t values (1);'; sleep 0.9; echo 'commit;'; sleep 0.1; done) | sqlite3 shop.db"
spawn sh -c "(echo .timeout 10000; for i in \$(seq 600); do echo 'insert into t values (2);'; sleep 0.05; done) >statements"
spawn sh -c 'exec sqlite3 shop.db <statements'
sleep 1
record "$LAST"
