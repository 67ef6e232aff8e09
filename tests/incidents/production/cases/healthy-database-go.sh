# TRUTH: A Go service answers 500 requests a second in about a millisecond, each with two indexed queries to PostgreSQL.
# EXPECT: nothing
# NEEDS: golang-go golang-github-lib-pq-dev postgresql
. "$(dirname "$0")/../lib.sh"
build
start_postgres
serve 18080 ./articles
warm '/?id=1'
traffic 500 '/?id={n}'
record "$APP"
fast / p50 10
