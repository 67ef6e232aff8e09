# TRUTH: 8 tasks queue in post_ledger on a tokio::sync::Mutex that each holds for 20 ms.
# EXPECT: post_ledger
# REASON: lock|condition
# NEEDS: cargo rustc librust-tokio-dev
. "$(dirname "$0")/../lib.sh"
start_rust
load /async 8
record "$SERVER"
latency_at_least 60
