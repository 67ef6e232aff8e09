# TRUTH: nginx -> gunicorn (recorded) -> PgBouncer -> PostgreSQL: reserve_stock's UPDATE waits for a row lock that stocktake.py holds while idle in transaction.
# EXPECT: (?i:postgres)|\b5432\b|ProcSleep|XactLockTableWait|stocktake
# EXPECT: ProcSleep|WaitOnLock|\bLockAcquire|XactLockTableWait|LockTuple|(?i:\block(s|ed)?\b|idle[- ]in[- ]transaction|open transaction)
# NEEDS: nginx gunicorn python3-flask python3-psycopg2 pgbouncer postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
start_pgbouncer 20
start_gunicorn 18082 -k gthread -w 2 --threads 8
start_nginx
warm /product/1
spawn python3 stocktake.py
traffic 40 '/product/{n}*3' /reserve/1
record "$APP"
slow /reserve mean 120
fast /product p50 40
