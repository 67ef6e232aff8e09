# TRUTH: All 6 php-fpm workers wait in fetch_price for an upstream that takes 300 ms.
# EXPECT: fetch_price
# REASON: network|poll
# NEEDS: php-fpm nginx wrk
. "$(dirname "$0")/../lib.sh"
upstream "$(broken_or_fixed 0.3 0.002)"
start_nginx
start_php_fpm
quietly curl -sf "$URL/php/upstream"
spawn wrk -t1 -c8 -d30 "$URL/php/upstream"
sleep 1
record "$SERVER"
