# TRUTH: A ledger service refuses half of the calls at once, and in Node postEntry awaits timers in withRetry's exponential back-off.
# EXPECT: postEntry|withRetry
# EXPECT: (?i:sleep|back-?off|retr(y|ie)|timer|setTimeout)
# NEEDS: nodejs npm:express
. "$(dirname "$0")/../lib.sh"
gateway /ledger="$(broken_or_fixed fail:0.5 0)" /balance=3
serve 18080 node app.js
warm /balance
traffic 40 /balance /entry
record "$APP"
slow /entry p90 150
fast /balance p50 40
