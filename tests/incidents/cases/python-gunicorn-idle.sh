# TRUTH: gunicorn, with 2 workers of 4 threads, has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: gunicorn python3-flask python3-requests
. "$(dirname "$0")/../lib.sh"
start_gunicorn -w 2 --threads 4
serve_a_little
record "$SERVER"
