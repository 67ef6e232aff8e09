# TRUTH: HAProxy carries WebSockets to an aiohttp ticker that pushes a price twice a second, and clients acknowledge each; both are recorded.
# EXPECT: nothing
# NEEDS: haproxy python3-aiohttp
. "$(dirname "$0")/../lib.sh"
serve 18082 python3 ticker.py
start_haproxy
spawn python3 screens.py
sleep 1.5
record "$HAPROXY,$APP"
fast price p90 30
