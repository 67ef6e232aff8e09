# TRUTH: A server that does all its I/O through io_uring answers each request only after an fsync of its journal, which takes 60 ms on a network volume.
# EXPECT: (?i:f(data)?sync|\bsync|\bdisk\b|journal|flush|FUSE|file ?system)
# NEEDS: gcc liburing-dev libfuse3-dev
. "$(dirname "$0")/../lib.sh"
build
remote_volume 0 "$(broken_or_fixed 60 0)" 1000
serve 18080 ./ledger
warm /
traffic 8 /
record "$APP"
slow / p50 50
