# TRUTH: PostgreSQL answers 100 indexed SELECTs a second on 4 connections, and nothing is wrong.
# EXPECT: nothing
# NEEDS: postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
spawn pgbench -n -S -c 4 -R 100 -T 40
sleep 1
record "$SERVER"
