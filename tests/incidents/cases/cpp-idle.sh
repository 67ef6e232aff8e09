# TRUTH: A C++ server with 8 workers has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: g++
. "$(dirname "$0")/../lib.sh"
start_cpp
serve_a_little
record "$SERVER"
