# TRUTH: A Ruby service's memory limit leaves no room to cache its SQLite file, so the kernel keeps reclaiming pages that find_documents must read again.
# EXPECT: (?i:memory|reclaim|try_to_free|try_charge|page cache|evict|thrash|refault)
# NEEDS: puma ruby-rack ruby-sqlite3 sqlite3
. "$(dirname "$0")/../lib.sh"
quietly sqlite3 documents.db 'pragma journal_mode = off' 'create table documents (id integer primary key, body)' \
    'insert into documents select value, zeroblob(3000) from generate_series(1, 40000)'
fixed || quietly dd if=documents.db iflag=nocache count=0
new_cgroup memory
serve 18080 "${INSIDE[@]}" puma -q -e production -b tcp://127.0.0.1:18080 -t 4:4 config.ru
warm /ping
fixed || echo $(($(cat "$CGROUP/memory.usage_in_bytes") + (16 << 20))) >"$CGROUP/memory.limit_in_bytes"
traffic 15 --limit 8 /search '/ping*2'
sleep 1
record "$APP"
slow /search p50 15
planted grep -v '^0$' "$CGROUP/memory.failcnt"
