# TRUTH: PHP's own server has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: php-cli
. "$(dirname "$0")/../lib.sh"
start_php
serve_a_little
record "$SERVER"
