# TRUTH: Virtual threads queue in requestQuote for a semaphore of 2 permits, each kept for a 40 ms call.
# EXPECT: requestQuote
# EXPECT: (?i:semaphore|permit|acquire|\block\b|\bpool\b|queue|condition)
# NEEDS: conda-forge:openjdk=21
. "$(dirname "$0")/../lib.sh"
build
gateway /quote=40
serve 18080 "${JAVA21[@]}" -Dpermits="$(broken_or_fixed 2 50)" Quotes
warm /quote
traffic 40 --burst 20 '/quote*9' /ping
record "$APP"
slow /quote p50 120
