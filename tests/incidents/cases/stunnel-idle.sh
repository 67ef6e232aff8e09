# TRUTH: stunnel is idle, with 3 open connections whose clients have sent nothing since the handshake.
# EXPECT: nothing
# NEEDS: stunnel4 openssl
. "$(dirname "$0")/../lib.sh"
upstream 0
start_stunnel env
for _ in 1 2 3; do spawn sh -c 'sleep 40 | openssl s_client -connect 127.0.0.1:18080'; done
sleep 1.5
record "$SERVER"
