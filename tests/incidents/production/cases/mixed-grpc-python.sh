# TRUTH: All calls share one gRPC channel; 1 in 10 waits 250 ms in rank_results for the model on port 18081, while a watch stream on the same channel rests.
# EXPECT: rank_results|\b18081\b
# NEEDS: python3-grpcio
. "$(dirname "$0")/../lib.sh"
gateway /model="$(broken_or_fixed 250 0)"
serve 18080 python3 server.py
spawn python3 client.py
sleep 1.5
record "$APP"
slow Rank p50 200
fast Lookup p50 30
