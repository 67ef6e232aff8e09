# TRUTH: Celery's workers have a backlog, and each task waits 200 ms in send_receipt for the mail server on port 2525.
# EXPECT: send_receipt|\b2525\b|(?i:smtp)
# NEEDS: python3-celery python3-redis redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
serve 2525 python3 mail_server.py "$(broken_or_fixed 0.2 0)"
spawn python3 -m celery -A tasks worker -c 3 -l info
WORKER=$LAST
await grep ready log
spawn python3 -c 'import tasks; tasks.produce()'
sleep 2
record "$WORKER"
slow task p50 300
