# Starts the servers that cases record. Each function sets $SERVER.

# Debian's servers

start_postgres() { # [OPTION...]
	local as=(setpriv --reuid postgres --regid postgres --clear-groups)
	PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
	export PGHOST=$T PGUSER=postgres PGDATABASE=postgres
	quietly "${as[@]}" initdb -N -A trust -D "$T/data"
	spawn_server "${as[@]}" postgres -D "$T/data" -k "$T" -c listen_addresses= -c dynamic_shared_memory_type=mmap "$@"
	await pg_isready
	quietly pgbench -q -i
	quietly psql -c checkpoint
}

start_mariadb() { # [OPTION...]; $SQL is its client, $SYSBENCH its load
	local options=(--no-defaults --user=mysql --datadir="$T/data" --innodb-log-file-size=32M)
	SQL=(mariadb --no-defaults -S "$T/db.sock")
	SYSBENCH=(sysbench --db-driver=mysql --mysql-socket="$T/db.sock" --mysql-user=root --table-size=5000 --time=30)
	TMPDIR=$T quietly mariadb-install-db "${options[@]}" --skip-test-db
	spawn_server mariadbd "${options[@]}" --tmpdir="$T" --socket="$T/db.sock" --skip-networking "$@"
	await "${SQL[@]}" -e 'create database sbtest'
	quietly "${SYSBENCH[@]}" oltp_read_write prepare
}

start_redis() { # [OPTION...]; $REDIS is its client
	REDIS=(redis-cli -s "$T/redis.sock")
	spawn_server redis-server --port 0 --unixsocket "$T/redis.sock" --dir "$T" --save '' --enable-debug-command yes "$@"
	await "${REDIS[@]}" ping
}

start_memcached() { serve memcached -u nobody -l 127.0.0.1 -p 18080 -t 4; }

start_nginx() {
	configure nginx.conf
	echo hi >index.html
	serve nginx -e stderr -c "$T/nginx.conf"
}

start_php_fpm() {
	use php
	configure php-fpm.conf
	spawn_server "$(printf '%s\n' /usr/sbin/php-fpm* | sort -V | tail -n 1)" -F -y "$T/php-fpm.conf"
	await test -S fpm.sock
}

start_apache() {
	configure httpd.conf
	serve apache2 -d "$T" -f httpd.conf -DFOREGROUND
}

start_varnish() {
	configure varnish.vcl
	serve varnishd -F -j none -n "$T/varnish" -a 127.0.0.1:18080 -T none -f "$T/varnish.vcl" -s malloc,16m
}

start_lighttpd() {
	configure lighttpd.conf
	echo hi >index.html
	serve lighttpd -D -f "$T/lighttpd.conf"
}

start_pgbouncer() { # with a pool of 2, in front of PostgreSQL on port 5432
	start_postgres -c listen_addresses=127.0.0.1
	configure pgbouncer.ini
	echo '"postgres" ""' >users
	serve pgbouncer -u postgres "$T/pgbouncer.ini"
	export PGHOST=127.0.0.1 PGPORT=18080
}

start_beanstalkd() { serve beanstalkd -l 127.0.0.1 -p 18080 "$@"; } # [OPTION...]

start_tinyproxy() {
	configure tinyproxy.conf
	serve tinyproxy -d -c "$T/tinyproxy.conf"
}

start_squid() { # [LINE OF CONFIGURATION...]
	mount -t tmpfs none /dev/shm # in this case's own mount namespace; a killed Squid leaves files there
	configure squid.conf
	printf '%s\n' "$@" >>squid.conf
	serve squid -N -f "$T/squid.conf"
}

start_slapd() { # $LDAP holds its clients' options
	LDAP=(-x -H ldap://127.0.0.1:18080 -D 'cn=admin,o=shop' -w test)
	configure slapd.conf
	serve slapd -d 0 -f "$T/slapd.conf" -h ldap://127.0.0.1:18080
	quietly ldapadd "${LDAP[@]}" <<<$'dn: o=shop\nobjectClass: organization\no: shop'
}

start_unbound() {
	configure unbound.conf
	serve unbound -d -c "$T/unbound.conf"
}

start_mosquitto() { # [LINE OF CONFIGURATION...]
	printf '%s\n' 'listener 18080 127.0.0.1' 'allow_anonymous true' "$@" >mosquitto.conf
	serve mosquitto -c mosquitto.conf
}

start_stunnel() { # [COMMAND that runs it...]
	quietly openssl req -x509 -newkey rsa:4096 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem
	configure stunnel.conf
	serve "$@" stunnel4 "$T/stunnel.conf"
}

# The services in programs/

start_php() { use php; PHP_CLI_SERVER_WORKERS=4 serve php -S 127.0.0.1:18080 index.php; }
start_gunicorn() { use python; serve /usr/bin/gunicorn -b 127.0.0.1:18080 "$@" flask_shop:app; }
start_node() { use node; serve node server.js; }
start_starman() { use perl; serve starman --listen 127.0.0.1:18080 --workers 4 shop.psgi; }
start_ruby() { use ruby; serve ruby app.rb; }

start_java() { # [JVM OPTION...]
	build java classes javac -d classes Shop.java || fail "javac failed"
	serve java -Xmx256m "$@" -cp classes Shop
}

start_go() {
	build go shop env GOCACHE="$CACHE/go" go build -o shop main.go || fail "go build failed"
	serve ./shop
}

start_cpp() {
	build cpp shop g++ -std=c++17 -O2 -pthread shop.cc -o shop || fail "g++ failed"
	serve ./shop
}

start_rust() { # with Debian's compiler, or else the one on PATH; with Debian's crates in both cases
	local options=(build --release --offline --target-dir target
		--config 'source.crates-io.replace-with="debian"' --config 'source.debian.directory="/usr/share/cargo/registry"')
	build rust target/release/shop env RUSTC=/usr/bin/rustc CARGO_HOME="$CACHE/cargo" /usr/bin/cargo "${options[@]}" ||
		build rust target/release/shop cargo "${options[@]}" || fail "cargo build failed"
	serve ./shop
}
