# TRUTH: rsync pulls a file from a daemon, 127.0.0.1:18081, that sends only 300 KB a second.
# EXPECT: \b18081\b
# REASON: network|poll
# NEEDS: rsync
. "$(dirname "$0")/../lib.sh"
mkdir source
head -c 1M /dev/urandom >source/data
printf '[files]\npath = %s\n' "$T/source" >rsyncd.conf
spawn rsync --daemon --no-detach --config rsyncd.conf --address 127.0.0.1 --port 18081 --bwlimit 300 --log-file /dev/null
await listening 18081
record_command rsync rsync://127.0.0.1:18081/files/data copy
quietly cmp source/data copy
