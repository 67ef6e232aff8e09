# TRUTH: A Go server has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: golang-go
. "$(dirname "$0")/../lib.sh"
start_go
serve_a_little
record "$SERVER"
