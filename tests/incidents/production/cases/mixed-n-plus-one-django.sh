# TRUTH: In Django, list_books makes 200 short queries to PostgreSQL for one page, one for each book's author; the database is quick.
# EXPECT: list_books
# EXPECT: (?i:\d{3,} (\w+ ){0,2}(calls|queries|round[- ]trips|times|waits|replies)|N ?\+ ?1|round[- ]trips|(many|hundreds of) (\w+ )?(calls|queries|waits)|one after another)
# NEEDS: gunicorn python3-django python3-psycopg2 postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
start_gunicorn 18080 -w 3
warm /books /book
traffic 15 '/book*6' /books
record "$APP"
slow /books p50 50
