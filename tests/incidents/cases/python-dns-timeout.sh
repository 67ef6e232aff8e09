# TRUTH: A worker resolves a name in send_metric for each job, and each lookup times out after 1 s because the name server never answers.
# EXPECT: send_metric
# EXPECT: getaddrinfo|DNS|(?i:resolv|name server)|:53\b
# REASON: network|poll
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
silent_name_server
use python
spawn /usr/bin/python3 worker.py
sleep 1
record "$LAST"
