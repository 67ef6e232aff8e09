# TRUTH: A Redis primary streams light writes to a replica, while consumers block on empty lists with a timeout; both servers are recorded.
# EXPECT: nothing
# NEEDS: redis-server
. "$(dirname "$0")/../lib.sh"
start_redis --repl-diskless-sync-delay 0
spawn redis-server --bind 127.0.0.1 --port 6380 --dir "$T" --save '' --replicaof 127.0.0.1 6379
REPLICA=$LAST
await sh -c 'redis-cli -p 6380 info replication | grep link_status:up'
for queue in mail reports images; do spawn redis-cli -r 25 brpop $queue 1; done
spawn redis-cli -r 2500 -i 0.01 incr visits
sleep 1
record "$REDIS,$REPLICA"
[ "$(redis-cli -p 6380 get visits)" -gt 250 ] || fail "the replica is behind"
