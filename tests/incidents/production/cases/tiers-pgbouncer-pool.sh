# TRUTH: nginx -> php-fpm (recorded) -> PgBouncer -> PostgreSQL: report workers occupy all 3 of PgBouncer's server connections, so load_cart's quick query queues in PgBouncer.
# EXPECT: (?i:pgbouncer)|\b6432\b
# EXPECT: (?i:\bpool\b|queue|(free|server|spare) connection|connections? (is|are) (busy|taken|in use)|pgbench|other clients)
# NEEDS: nginx php-fpm php-pgsql pgbouncer postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
start_pgbouncer "$(broken_or_fixed 3 20)"
start_php 16
warm /cart
spawn pgbench -n -p 6432 -f report.sql -c 5 -T 30
traffic 30 /cart
record "$APP"
slow /cart p50 60
