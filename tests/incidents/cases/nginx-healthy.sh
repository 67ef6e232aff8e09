# TRUTH: nginx serves a static file 50 times a second, and nothing is wrong.
# EXPECT: nothing
# NEEDS: nginx
. "$(dirname "$0")/../lib.sh"
start_nginx
quietly curl -sf "$URL/"
spawn curl -s --rate 50/s "$URL/?[1-1500]"
sleep 1
record "$SERVER"
