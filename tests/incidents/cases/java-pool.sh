# TRUTH: 12 requests queue in borrowConnection for a pool of 2 connections, each busy for 200 ms a query.
# EXPECT: borrowConnection
# REASON: lock|condition
# NEEDS: default-jdk-headless
. "$(dirname "$0")/../lib.sh"
upstream 0.2
start_java
load /pool 12 2
record "$SERVER"
latency_at_least 500
