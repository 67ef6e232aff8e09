# TRUTH: All requests share one PHP session and hold its file lock for 100 ms, so 5 of 6 workers wait in session_start.
# EXPECT: show_account|session_start|sess_abc|(?i:session (?:file )?lock)
# REASON: lock
# NEEDS: php-fpm nginx wrk
. "$(dirname "$0")/../lib.sh"
start_nginx
start_php_fpm
page=$URL/php/$(broken_or_fixed session session-closed)
quietly curl -sf "$page"
spawn wrk -t1 -c6 -d30 "$page"
sleep 1
record "$SERVER"
