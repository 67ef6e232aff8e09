# TRUTH: saveRecording's buffered writes outrun a slow network volume, so the kernel throttles them for dirty pages.
# EXPECT: (?i:dirty|write-?back|throttl)
# NEEDS: default-jdk-headless gcc libfuse3-dev
. "$(dirname "$0")/../lib.sh"
build
remote_volume 0 0 "$(broken_or_fixed 15 2000)"
serve 18080 "${JAVA[@]}" Recorder
warm /ping
traffic 24 --limit 8 /save /ping
sleep 1
record "$APP"
slow /save p50 80
planted waits_in balance_dirty_pages "$APP"
