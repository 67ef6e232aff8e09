# TRUTH: A script sends one mail after another with msmtp, and each lookup of the relay times out after 1 s because the name server never answers.
# EXPECT: getaddrinfo|DNS|(?i:resolv|name server)|(?:port |:)53\b
# REASON: network|poll
# NEEDS: msmtp
. "$(dirname "$0")/../lib.sh"
silent_name_server
spawn sh -c 'seq 30 | while read -r _; do echo hello | msmtp --host relay.invalid. --from a@localhost b@localhost; done'
sleep 1
record "$LAST"
