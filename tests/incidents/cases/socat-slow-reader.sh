# TRUTH: In cpio | zstd | socat, socat waits for room in its socket to 127.0.0.1:18081, which reads slowly, so the others block on full pipes.
# EXPECT: \b18081\b|\bsocat\b
# REASON: network|poll|pipe
# NEEDS: cpio zstd socat pv
. "$(dirname "$0")/../lib.sh"
head -c 60M /dev/urandom >data
spawn socat -u TCP-LISTEN:18081,bind=127.0.0.1,fork 'SYSTEM:pv -q -L 2m >/dev/null'
await listening 18081
spawn sh -c 'echo data | cpio -o | zstd -1 | socat -u - TCP:127.0.0.1:18081'
sleep 1
record "$LAST"
