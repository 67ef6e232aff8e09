# TRUTH: Each step of a ninja build takes a file lock, cache.lock, which a process outside the build holds for 3 s.
# EXPECT: cache\.lock|flock|(?i:file lock)
# REASON: lock
# NEEDS: ninja-build
. "$(dirname "$0")/../lib.sh"
configure build.ninja
spawn flock cache.lock sleep 3.5
await sh -c '! flock -n cache.lock true'
record_command ninja --quiet -j4
[ -e all ] || fail "ninja failed"
