# TRUTH: Mosquitto passes 50 messages a second, which ask for no answer, to 2 subscribers, and nothing is wrong.
# EXPECT: nothing
# NEEDS: mosquitto mosquitto-clients
. "$(dirname "$0")/../lib.sh"
start_mosquitto 'log_dest stderr'
for _ in 1 2; do spawn mosquitto_sub -h 127.0.0.1 -p 18080 -t orders; done
spawn mosquitto_pub -h 127.0.0.1 -p 18080 -t orders -m delivered --repeat 1500 --repeat-delay 0.02
sleep 1
record "$SERVER"
quietly grep -q delivered log
