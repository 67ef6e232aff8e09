# TRUTH: Mosquitto logs to a pipe that nobody reads, and has been blocked in a write to it since before the recording.
# EXPECT: log\.fifo|(?i:pipe)
# REASON: pipe
# NEEDS: mosquitto mosquitto-clients
. "$(dirname "$0")/../lib.sh"
mkfifo -m 666 log.fifo
spawn sh -c 'exec sleep 40 <>log.fifo'
start_mosquitto "log_dest file $T/log.fifo" 'log_type all'
spawn sh -c 'seq 5000 | mosquitto_pub -h 127.0.0.1 -p 18080 -q 1 -t orders -l'
sleep 1.5
if timeout 0.5 mosquitto_pub -h 127.0.0.1 -p 18080 -t orders -m test; then fail "no hang"; fi
record "$SERVER"
