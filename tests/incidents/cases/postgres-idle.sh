# TRUTH: PostgreSQL is idle, with 4 open connections.
# EXPECT: nothing
# NEEDS: postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
for _ in 1 2 3 4; do spawn sh -c 'sleep 40 | psql'; done
sleep 1.5
record "$SERVER"
