# One 5 s run of a service for the gate's benchmark: SERVICE=cpp|flask DELAY_MS=20 BUSY=0|1 bash gate_run.sh BINARY OUT.folded
export EXTRA="-d 5"
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
if [ "$SERVICE" = cpp ]; then
	build cpp shop sh -c "sed -i 's/milliseconds(20)/milliseconds($DELAY_MS)/' shop.cc && g++ -std=c++17 -O2 -pthread shop.cc -o shop" ||
		fail "g++ failed"
	serve ./shop
	path=/future
else
	upstream "${DELAY_MS}e-3"
	start_gunicorn -w 4
	path=/upstream
fi
[ "$BUSY" = 0 ] || spawn sh -c 'while :; do :; done'
load "$path" 4
record "$SERVER"
