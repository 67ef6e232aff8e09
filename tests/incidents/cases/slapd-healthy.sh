# TRUTH: slapd answers about 30 searches a second, and nothing is wrong.
# EXPECT: nothing
# NEEDS: slapd ldap-utils
. "$(dirname "$0")/../lib.sh"
start_slapd
repeat 2 ldapsearch "${LDAP[@]}" -b o=shop
record "$SERVER"
latency_at_least 0
