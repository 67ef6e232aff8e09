# TRUTH: A Celery worker blocks on a mostly empty Redis queue, and does each rare task at once.
# EXPECT: nothing
# NEEDS: python3-celery python3-redis redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
spawn python3 -m celery -A tasks worker -c 3 -l info
WORKER=$LAST
await grep ready log
spawn python3 -c 'import tasks; tasks.produce()'
sleep 2
record "$WORKER"
fast task p50 50
