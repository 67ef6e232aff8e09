# TRUTH: PgBouncer passes on 100 indexed SELECTs a second from 4 clients, and nothing is wrong.
# EXPECT: nothing
# NEEDS: pgbouncer postgresql
. "$(dirname "$0")/../lib.sh"
start_pgbouncer
spawn pgbench -n -S -c 4 -R 100 -T 40
sleep 1
record "$SERVER"
