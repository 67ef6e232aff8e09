# TRUTH: nginx is idle.
# EXPECT: nothing
# NEEDS: nginx
. "$(dirname "$0")/../lib.sh"
start_nginx
quietly curl -sf "$URL/"
sleep 1
record "$SERVER"
