# TRUTH: With -f0 and 4 producers, beanstalkd's only thread waits for the flush of its binlog after each job.
# EXPECT: binlog|fsync|fdatasync
# REASON: disk
# NEEDS: beanstalkd
. "$(dirname "$0")/../lib.sh"
start_beanstalkd -b "$T" "$(broken_or_fixed -f0 -F)"
for _ in 1 2 3 4; do spawn /usr/bin/python3 "$PROGRAMS/beanstalkd_client.py"; done
sleep 1
record "$SERVER"
