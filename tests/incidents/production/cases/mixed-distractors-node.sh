# TRUTH: Each sign-in blocks Node's event loop in hashAvatar's execFileSync; a configuration long poll, slow metric uploads and a worker thread's long waits delay nobody.
# EXPECT: hashAvatar
# EXPECT: ^(?!.*shipLogs)
# NEEDS: nodejs npm:express
. "$(dirname "$0")/../lib.sh"
gateway /avatar=40 /watch=1500 /metrics=900
serve 18080 node app.js
warm /signin
traffic 40 '/feed*7' /signin
record "$APP"
slow /feed p90 25
