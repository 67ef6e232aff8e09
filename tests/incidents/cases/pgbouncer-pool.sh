# TRUTH: 8 clients queue in PgBouncer for a pool of 2 connections to PostgreSQL, port 5432, where each query takes 100 ms.
# EXPECT: \b5432\b|(?i:postgres)
# REASON: network|poll
# NEEDS: pgbouncer postgresql
. "$(dirname "$0")/../lib.sh"
start_pgbouncer
echo 'select pg_sleep(0.1);' >client.sql
spawn pgbench -n -f client.sql -c 8 -T 300
repeat 1 psql -f client.sql
record "$SERVER"
latency_at_least 250
