# repeat.sh COMMAND...: for 30 s, runs the command, rests 50 ms, and runs it again.
# Appends a line for each run to ./latencies: its seconds, and 1 if it succeeded.
TIMEFORMAT=%R
while ((SECONDS < 30)); do
	seconds=$({ time "$@" >/dev/null 2>&1; } 2>&1) && ok=1 || ok=0
	echo "$seconds $ok" >>latencies
	sleep 0.05
done
