# TRUTH: Queries for IPv6 addresses are lost, so libcurl's resolver thread in fetch_weather waits out a DNS timeout; the service itself is quick.
# EXPECT: getaddrinfo|DNS|(?i:resolv|name server|name lookup)|\b53\b
# NEEDS: nginx php-fpm php-curl
. "$(dirname "$0")/../lib.sh"
name_server 'nameserver 127.0.0.1\noptions timeout:1 attempts:1' 1 "$(broken_or_fixed drop-aaaa '')"
gateway /weather=3
start_php 16
warm /news
traffic 20 '/news*6' /weather
record "$APP"
slow /weather p50 800
fast /news p50 40
