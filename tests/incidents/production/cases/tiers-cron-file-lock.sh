# TRUTH: nginx (recorded) -> uWSGI: read_prices waits for a shared flock on prices.csv, which a cron job holds exclusively while curl downloads the new list.
# EXPECT: read_prices|prices\.csv|\bcurl\b|\bflock\b
# EXPECT: (?i:\bf?lock(s|ed)?\b)
# NEEDS: nginx uwsgi-core uwsgi-plugin-python3
. "$(dirname "$0")/../lib.sh"
gateway /feed=600
echo ok >prices.csv
serve 18082 uwsgi --plugin python3 --socket 127.0.0.1:18082 --master --processes 4 --threads 4 --disable-logging --wsgi-file app.py
start_nginx 'include /etc/nginx/uwsgi_params; uwsgi_pass 127.0.0.1:18082;'
warm /price
repeat 0.3 flock "$(broken_or_fixed prices.csv download.pid)" curl -s -o prices.new http://127.0.0.1:18081/feed
traffic 30 '/home*2' /price
record "$NGINX"
slow /price mean 80
fast /home p50 40
