# TRUTH: Two causes in Flask: every request spends 90 ms in check_permissions' 15 short calls, and 1 in 25 waits 600 ms at once in build_preview, a quarter as much in all.
# EXPECT: check_permission
# NEEDS: gunicorn python3-flask
. "$(dirname "$0")/../lib.sh"
gateway /permission=5 /preview=600
start_gunicorn 18080 -k gthread --threads 12
warm /folder
traffic 20 '/folder*24' '/folder?preview=1'
record "$APP"
slow /folder p50 65
check '/folder?preview' p50 above 550
