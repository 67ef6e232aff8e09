# TRUTH: An APScheduler daemon rests between ticks, and runs a short heartbeat on time twice a second.
# EXPECT: nothing
# NEEDS: python3-apscheduler
. "$(dirname "$0")/../lib.sh"
gateway /heartbeat=15
spawn python3 clock.py
await test -s latencies
record "$LAST"
fast heartbeat p90 80
