# TRUTH: refreshProfile makes a 50 ms call inside synchronized, which pins both carrier threads, so all other virtual threads wait for a carrier.
# EXPECT: refreshProfile
# EXPECT: (?i:\bpin|carrier|synchronized|monitor|all \d+ (worker|thread)|free (worker|thread)|\bpool\b|queue)
# NEEDS: conda-forge:openjdk=21
. "$(dirname "$0")/../lib.sh"
build
gateway /profile=50
serve 18080 "${JAVA21[@]}" -Djdk.virtualThreadScheduler.parallelism=2 Profiles
warm /profile
traffic 50 --burst 25 /profile /hello
record "$APP"
slow /hello p50 60
