# TRUTH: MariaDB is idle, with 4 open connections.
# EXPECT: nothing
# NEEDS: mariadb-server sysbench
. "$(dirname "$0")/../lib.sh"
start_mariadb
for _ in 1 2 3 4; do spawn sh -c "sleep 40 | ${SQL[*]}"; done
sleep 3
record "$SERVER"
