# TRUTH: nginx (recorded) -> gunicorn -> PgBouncer -> PostgreSQL answer 80 requests a second in a few milliseconds, while an idle transaction locks a row that nobody wants.
# EXPECT: nothing
# NEEDS: nginx gunicorn python3-flask python3-psycopg2 pgbouncer postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
start_pgbouncer 10
start_gunicorn 18082 -k gthread -w 2 --threads 4
start_nginx
warm /recipe/1
spawn sh -c "{ echo 'begin; update recipes set views = 0 where id = 1000;'; sleep 30; } | psql"
traffic 80 '/recipe/{n}'
record "$NGINX"
fast / p50 12
