# TRUTH: In Tokio, reload_flags keeps the write side of an async RwLock through a 400 ms download, and requests wait for it in evaluate_flag.
# EXPECT: evaluate_flag|reload_flags
# EXPECT: (?i:(?<!b)lock\b|mutex|semaphore)
# NEEDS: cargo rustc librust-tokio-dev
. "$(dirname "$0")/../lib.sh"
build
gateway /flags=400
serve 18080 ./flags
warm /flag
traffic 60 /flag
record "$APP"
slow /flag p75 100
