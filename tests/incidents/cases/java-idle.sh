# TRUTH: A Java HTTP server with 16 threads has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
start_java
serve_a_little
record "$SERVER"
