# TRUTH: readFileSync of a slow file in loadTemplate blocks the event loop for 50 ms a request.
# EXPECT: loadTemplate
# REASON: pipe|disk
# NEEDS: nodejs
. "$(dirname "$0")/../lib.sh"
mkfifo slow.fifo
spawn /usr/bin/python3 "$PROGRAMS/slow_file.py" slow.fifo
start_node
load /read 8
record "$SERVER"
latency_at_least 150
