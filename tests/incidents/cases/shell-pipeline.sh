# TRUTH: In seq | gzip | consumer.py, the consumer sleeps 20 ms in upload for each 4 KB, so the others block on full pipes.
# EXPECT: \bupload\b|consumer\.py|pipe.*python3
# REASON: sleep|pipe
# NEEDS: gzip
. "$(dirname "$0")/../lib.sh"
use python
spawn sh -c 'seq 1000000000 | gzip -1 | /usr/bin/python3 consumer.py'
sleep 1.5
record "$LAST"
