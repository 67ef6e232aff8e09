# One 5 s run under open-loop traffic, for the gate's benchmark:
# SERVICE=flask|node|computing DELAY_MS=20 BUSY=0|1 bash gate_run.sh BINARY OUT.folded
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
gateway /price="$DELAY_MS"
case $SERVICE in
node) serve 18080 node app.js ;;
*) start_gunicorn 18080 -k gthread -w 2 --threads 4 ;;
esac
path=/price
[ "$SERVICE" != computing ] || path=/report
warm "$path" /health
[ "$BUSY" = 0 ] || spawn sh -c 'while :; do :; done'
traffic 50 "$path*2" /health --seed "$RANDOM"
record "$APP" 5
