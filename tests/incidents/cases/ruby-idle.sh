# TRUTH: A Ruby server with 8 threads has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: ruby
. "$(dirname "$0")/../lib.sh"
start_ruby
serve_a_little
record "$SERVER"
