# TRUTH: nginx (recorded) waits a second to connect for some requests, because bursts overflow uWSGI's listen backlog of 4 and SYNs are sent again; the app is quick.
# EXPECT: (?i:backlog|overflow|\bSYNs?\b|(listen|accept) queue|retransmi|\bconnect(s|ing)?\b|handshake)
# NEEDS: nginx uwsgi-core uwsgi-plugin-python3
. "$(dirname "$0")/../lib.sh"
serve 18082 uwsgi --plugin python3 --socket 127.0.0.1:18082 --listen "$(broken_or_fixed 4 128)" --master --disable-logging --wsgi-file app.py
start_nginx 'include /etc/nginx/uwsgi_params; uwsgi_pass 127.0.0.1:18082;'
warm /
traffic 40 --burst 20 /
record "$NGINX"
slow / p90 800
planted test "$(tcp_counter TcpExtListenOverflows)" -gt 10
