# TRUTH: stunnel is confined to one CPU, where its threads queue to sign the TLS handshakes of 12 clients.
# EXPECT: CPU
# REASON: preempted
# NEEDS: stunnel4 openssl
. "$(dirname "$0")/../lib.sh"
upstream 0
start_stunnel taskset -c "$(first_cpu)"
for _ in $(seq 12); do
	spawn curl -sk --no-sessionid --fail-early "https://127.0.0.1:18080/[1-3000]"
done
sleep 1
record "$SERVER"
