# TRUTH: 8 clients modify an entry in slapd, and queue on LMDB's write lock behind the flush of each commit.
# EXPECT: mdb_txn_(?:begin|commit)|mdb_env_sync|mdb_modify|mdb_opinfo_get|data\.mdb|fdatasync
# REASON: disk|lock|condition
# NEEDS: slapd ldap-utils
. "$(dirname "$0")/../lib.sh"
start_slapd
seq -f $'dn: o=shop\nchangetype: modify\nreplace: description\ndescription: %g\n' 50000 >changes.ldif
for _ in $(seq 8); do spawn ldapmodify "${LDAP[@]}" -f changes.ldif; done
sleep 1
record "$SERVER"
