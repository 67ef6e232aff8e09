# TRUTH: beanstalkd has no jobs, and 4 consumers have asked to reserve the next one.
# EXPECT: nothing
# NEEDS: beanstalkd netcat-openbsd
. "$(dirname "$0")/../lib.sh"
start_beanstalkd -F
for _ in 1 2 3 4; do spawn sh -c "(printf 'reserve\r\n'; sleep 40) | nc 127.0.0.1 18080"; done
sleep 1.5
record "$SERVER"
