# TRUTH: fillCache churns a large cache in a small heap, so requests stand still in long garbage collections.
# EXPECT: (?i:garbage|safepoint)|\bGC\b(?! Thread)|VM_ParallelGC|VM_GC|ParallelScavengeHeap::\w*allocate
# REASON: lock|condition|stopped|other
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
start_java -Xmx260m -XX:+UseParallelGC
load /gc 4 2
record "$SERVER"
latency_at_least 30
