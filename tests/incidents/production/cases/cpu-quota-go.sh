# TRUTH: A Go service that uses less than its quota of 0.3 CPU on average exhausts it in each burst of signToken, and is throttled.
# EXPECT: (?i:quota|throttl|cpu\.max|CPU limit)
# NEEDS: golang-go
. "$(dirname "$0")/../lib.sh"
build
new_cgroup cpu
fixed || echo 30000 >"$CGROUP/cpu.cfs_quota_us"
serve 18080 "${INSIDE[@]}" ./tokens
warm /token
traffic 40 --burst 20 /token
record "$APP"
slow /token p90 130
planted grep 'nr_throttled [1-9]' "$CGROUP/cpu.stat"
