# TRUTH: php-fpm is idle.
# EXPECT: nothing
# NEEDS: php-fpm
. "$(dirname "$0")/../lib.sh"
start_php_fpm
sleep 1
record "$SERVER"
