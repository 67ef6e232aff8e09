# TRUTH: The workers of PHP's own server queue in lock_session on a file lock that each holds for 20 ms.
# EXPECT: lock_session
# REASON: lock
# NEEDS: php-cli
. "$(dirname "$0")/../lib.sh"
start_php
load /lock 8
record "$SERVER"
latency_at_least 60
