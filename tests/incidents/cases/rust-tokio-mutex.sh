# TRUTH: Tokio's 4 workers queue in update_cart on a std::sync::Mutex that each holds for 20 ms.
# EXPECT: update_cart
# REASON: lock|condition
# NEEDS: cargo rustc librust-tokio-dev
. "$(dirname "$0")/../lib.sh"
start_rust
load /lock 8
record "$SERVER"
latency_at_least 60
