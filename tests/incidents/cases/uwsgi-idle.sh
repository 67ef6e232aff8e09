# TRUTH: uWSGI has served a few requests and is now idle, with 5 of its 6 threads queued on the accept mutex.
# EXPECT: nothing
# NEEDS: uwsgi-core uwsgi-plugin-python3 python3-flask python3-requests
. "$(dirname "$0")/../lib.sh"
use python
serve uwsgi-core --plugin python3 --http-socket 127.0.0.1:18080 --master --processes 2 --threads 3 --thunder-lock --module flask_shop:app
serve_a_little
record "$SERVER"
