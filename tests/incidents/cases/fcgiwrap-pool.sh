# TRUTH: Both of fcgiwrap's workers wait for a CGI script, whose nc waits for an upstream, 127.0.0.1:18081, that takes 200 ms.
# EXPECT: \b18081\b|\bnc\b|quote\.cgi
# REASON: network|poll|child|pipe
# NEEDS: fcgiwrap libfcgi-bin netcat-openbsd
. "$(dirname "$0")/../lib.sh"
upstream 0.2
install "$PROGRAMS/scripts/quote.cgi" .
serve fcgiwrap -c 2 -s tcp:127.0.0.1:18080
repeat 6 env -i REQUEST_METHOD=GET SCRIPT_FILENAME="$T/quote.cgi" cgi-fcgi -bind -connect 127.0.0.1:18080
record "$SERVER"
latency_at_least 350
