# TRUTH: Apache's piped logger, multilog, stops reading while it ships a rotated file, so the pipe fills and workers block writing the access log after each reply.
# EXPECT: (?i:multilog|\bpipe\b|access log|logger|log_transaction|log_writer|\bcurl\b|\b18081\b)
# NEEDS: apache2-bin daemontools
. "$(dirname "$0")/../lib.sh"
gateway /archive="$(broken_or_fixed 700 0)"
echo hello >index.html
sed -i "s|@T@|$T|g; s|@FIELDS@|$(printf '%%h %%t %%r %%s %.0s' {1..45})|" httpd.conf
serve 18080 apache2 -DFOREGROUND -f "$T/httpd.conf"
warm /index.html
traffic 100 /index.html
record "$APP"
slow / p90 100
