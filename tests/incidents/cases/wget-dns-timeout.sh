# TRUTH: wget works through a list of URLs, and each lookup times out after 1 s because the name server never answers.
# EXPECT: getaddrinfo|DNS|(?i:resolv|name server)|(?:port |:)53\b
# REASON: network|poll
# NEEDS: wget
. "$(dirname "$0")/../lib.sh"
silent_name_server
seq -f 'http://mirror%g.invalid./' 30 >urls
spawn wget --no-config --tries 1 -i urls
sleep 1
record "$LAST"
