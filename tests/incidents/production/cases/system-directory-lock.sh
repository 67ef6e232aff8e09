# TRUTH: All workers create files in one directory of a network volume, and spool_message queues on that directory's lock in the kernel.
# EXPECT: (?i:director(y|ies)|folder|inode|i_rwsem|rwsem|kernel lock|lock in the kernel)
# EXPECT: (?i:\block\b|rwsem|semaphore)
# NEEDS: nginx php-fpm gcc libfuse3-dev
. "$(dirname "$0")/../lib.sh"
remote_volume 15 0 1000
mkdir volume/spool-{0..99}
start_php 20
warm /
traffic 40 --burst 20 /
record "$APP"
slow / p50 90
planted waits_in 'open_last_lookups|path_openat|lookup_open|rwsem' "$APP"
