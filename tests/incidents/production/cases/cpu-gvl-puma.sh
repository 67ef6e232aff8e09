# TRUTH: One endpoint computes in build_report, so Puma's other threads wait up to 100 ms for the GVL after each Redis call.
# EXPECT: build_report
# EXPECT: (?i:\bG[IV]L\b|(interpreter|VM) lock|\bCPU\b|comput|\brunning\b|\bruns\b)
# NEEDS: puma ruby-rack ruby-redis redis-server
. "$(dirname "$0")/../lib.sh"
start_redis
start_puma 18080 16
warm /status
traffic 30 '/status*24' /report
record "$APP"
slow /status p75 40
