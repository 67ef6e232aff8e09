# TRUTH: xargs -P6 runs 6 xz processes that are confined to one CPU, so each spends most of its time waiting for it.
# EXPECT: CPU
# REASON: preempted
# NEEDS: findutils xz-utils
. "$(dirname "$0")/../lib.sh"
head -c 30M /dev/urandom >data
spawn taskset -c "$(first_cpu)" sh -c 'seq 6 | xargs -P6 -I{} xz -T1 -c data >/dev/null'
sleep 0.5
record "$LAST"
