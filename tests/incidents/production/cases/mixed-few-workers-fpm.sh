# TRUTH: php-fpm has 2 workers for bursts of 30 requests of 20 ms each, so most of the latency is spent in its socket's queue.
# EXPECT: (?i:queue|backlog|(free|idle|spare) (worker|child|process)|too few|\ball (\d+ )?(of its )?(workers|children|processes)|both (of its )?workers|max_children|saturat|to be accepted)
# NEEDS: nginx php-fpm
. "$(dirname "$0")/../lib.sh"
gateway /inventory=20
start_php "$(broken_or_fixed 2 30)"
warm /
traffic 60 --burst 30 /
record "$APP"
slow / p50 90
