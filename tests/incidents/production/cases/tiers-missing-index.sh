# TRUTH: nginx -> a Go service (recorded) -> PostgreSQL: findByEmail's query has no index, so PostgreSQL spends the request computing a sequential scan.
# EXPECT: (?i:postgres)|\b5432\b
# EXPECT: SeqNext|ExecScan|ExecSeqScan|heap_?get|(?i:\bscan|\bCPU\b|comput|\bbusy\b|\brunning\b)
# NEEDS: nginx golang-go golang-github-lib-pq-dev postgresql
. "$(dirname "$0")/../lib.sh"
build
start_postgres
! fixed || quietly psql -c 'create index on users (lower(email))'
serve 18082 ./accounts
start_nginx
warm /login /profile
traffic 30 '/profile*5' /login
record "$APP"
slow /login p50 40
fast /profile p50 25
