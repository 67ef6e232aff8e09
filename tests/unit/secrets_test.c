#include "core/util/secrets.h"
#include "tests/unit/unit.h"

static const struct lines homes = { (char *[]){ "/people/bo" }, 1 };

static const char *const masked[][2] = {
	{ "/var/lib/php/sessions/sess_abc", "/var/lib/php/sessions/sess_*" },
	{ "/tmp/sess_9f,Kq-2b7x1m0c8d3e4a5r6t7y", "/tmp/sess_*" },
	{ "/tmp/sessionidk3j9x0qpl2mzv8abk3j9x0qpl2mzv8ab", "/tmp/sessionid*" },
	{ "/srv/up/3f2504e0-4f89-11d3-9a0c-0305e82c3301.part", "/srv/up/*.part" },
	{ "/srv/cache/d41d8cd98f00b204e9800998ecf8427e", "/srv/cache/*" },
	{ "/srv/upload_Xk3-aB9_qLm2Zr7TtYw0-Pq5_thumb.png", "/srv/upload_*_thumb.png" },
	{ "/srv/orders/order-4111111111111111.pdf", "/srv/orders/order-*.pdf" },
	{ "/var/mail/ann.lee+shop@example.co.uk/cur", "/var/mail/*/cur" },
	{ "/srv/carts/ann%40example.com", "/srv/carts/*" },
	{ "/run/limits/client-203.0.113.9.lock", "/run/limits/client-*.lock" },
	{ "/run/limits/2001:db8::8a2e:370", "/run/limits/*" },
	{ "@agent-0b7c5d1e9f3a", "@agent-*" },
	{ "/home/ann/shop/cart.py:12", "~/shop/cart.py:12" },
	{ "/home/ann", "~" },
	{ "/var/home/ann/a.db", "~/a.db" },
	{ "/mnt/nfs/home/ann/a.db", "~/a.db" },
	{ "/Users/ann/go/main.go", "~/go/main.go" },
	{ "file:///home/ann/app.mjs", "file://~/app.mjs" },
	{ "/people/bo/notes", "~/notes" },
};

static const char *const ordinary[] = {
	"/var/lib/mysql/ib_logfile0",
	"/var/lib/mysql/mysql-bin.000123",
	"/var/lib/postgresql/15/main/base/16384/16397_fsm",
	"/usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0",
	"/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so",
	"/usr/share/mediawiki/includes/deferred/TransactionRoundDefiningUpdate.php",
	"/srv/AbstractHttp11Protocol.java",
	"/srv/app/views/home/index.html",
	"/app/home/views.py",
	"/var/www/home/index.php",
	"/gems/activerecord-6.1.7.10/lib/active_record/session_store.rb",
	"/node_modules/.pnpm/express@4.18.2/node_modules/@types/logo@2x.png",
	"/sys/fs/cgroup/system.slice/getty@tty1.service",
	"/var/log/access-20261231.log",
	"/var/log/app-2026-12-31T12:30:45.log",
	"/run/postgresql/.s.PGSQL.5432",
	"/people/bob/notes",
};

START_TEST(masks_what_identifies_somebody)
{
	for (size_t i = 0; i < ARRAY_SIZE(masked); i++) {
		AUTO_FREE char *once = mask_path(masked[i][0], &homes);
		AUTO_FREE char *twice = mask_path(once, &homes);

		ck_assert_str_eq(once, masked[i][1]);
		ck_assert_str_eq(twice, once);
	}
}

START_TEST(keeps_ordinary_names)
{
	for (size_t i = 0; i < ARRAY_SIZE(ordinary); i++) {
		AUTO_FREE char *shown = mask_path(ordinary[i], &homes);

		ck_assert_str_eq(shown, ordinary[i]);
	}
}

static const char *const alphabets[] = {
	"0123456789abcdef",
	"0123456789abcdefghijklmnopqrstuv",
	"0123456789abcdefghijklmnopqrstuvwxyz",
	"abcdefghijklmnopqrstuvwxyz",
	"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
	"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
	"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_",
};

/* Base64 may begin or end with what looks like a word, which then stays. */
START_TEST(masks_random_tokens)
{
	for (size_t round = 0; round < 3500; round++) {
		const char *alphabet = alphabets[round % ARRAY_SIZE(alphabets)];
		char token[64] = "";

		for (size_t i = 0, length = 26 + random_below(30); i < length; i++)
			token[i] = alphabet[random_below(strlen(alphabet))];

		AUTO_FREE char *shown = mask_path(token, NULL);

		ck_assert_msg(strlen(shown) <= strlen(token) / 3, "%s gives %s", token, shown);
	}
}

START_TEST(masks_only_the_paths_of_a_sentence)
{
	AUTO_FREE char *sentence =
		mask_paths_in("build 0b7c5d1e9f3a of /home/ann/a-0b7c5d1e9f3a", NULL);
	AUTO_FREE char *frame = mask_homes_in("f::h0b7c5d1e9f3a (/home/ann/a.py)", NULL);

	ck_assert_str_eq(sentence, "build 0b7c5d1e9f3a of ~/a-*");
	ck_assert_str_eq(frame, "f::h0b7c5d1e9f3a (~/a.py)");
}

UNIT_SUITE("secrets", masks_what_identifies_somebody, keeps_ordinary_names, masks_random_tokens,
	   masks_only_the_paths_of_a_sentence)
