# TRUTH: A Tokio server has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: cargo rustc librust-tokio-dev
. "$(dirname "$0")/../lib.sh"
start_rust
serve_a_little
record "$SERVER"
