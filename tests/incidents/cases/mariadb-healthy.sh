# TRUTH: MariaDB answers 100 point SELECTs a second on 4 connections, and nothing is wrong.
# EXPECT: nothing
# NEEDS: mariadb-server sysbench
. "$(dirname "$0")/../lib.sh"
start_mariadb
spawn "${SYSBENCH[@]}" oltp_point_select --threads=4 --rate=100 run
sleep 3
record "$SERVER"
