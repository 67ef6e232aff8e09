# TRUTH: In php-fpm, 1 request in 50 misses the Redis cache and waits 350 ms in geocode_address for the service on port 18081.
# EXPECT: geocode_address|\b18081\b
# NEEDS: nginx php-fpm php-redis redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
quietly redis-cli set place:known 1,1
gateway /geocode="$(broken_or_fixed 350 0)"
start_php 8
warm '/?place=known'
traffic 120 '/?place=known*49' '/?place={n}'
record "$APP"
slow / p99 250
fast / p90 40
