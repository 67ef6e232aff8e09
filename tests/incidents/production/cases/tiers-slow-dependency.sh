# TRUTH: nginx (recorded) -> gunicorn -> Redis and a tax service: lookup_tax_rate waits 250 ms for the tax service on port 18081.
# EXPECT: lookup_tax_rate|\b18081\b
# NEEDS: nginx gunicorn python3-flask python3-redis python3-requests redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
gateway /tax="$(broken_or_fixed 250 0)"
start_gunicorn 18082 -k gthread -w 2 --threads 8
start_nginx
warm /basket /checkout
traffic 40 '/basket*3' /checkout
record "$NGINX"
slow /checkout p50 200
fast /basket p50 40
