# TRUTH: pbkdf2 in hashPassword fills libuv's 4 threads, and file reads queue behind it.
# EXPECT: hashPassword|(?i:pbkdf2|(?:libuv|thread|worker) ?pool)
# NEEDS: nodejs
. "$(dirname "$0")/../lib.sh"
start_node
load /pool 8
record "$SERVER"
latency_at_least 30
