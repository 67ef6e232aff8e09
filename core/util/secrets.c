#include "core/util/secrets.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/util/tokens.h"

#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_+="
#define OCTET "(?:25[0-5]|2[0-4]\\d|1?\\d?\\d)"
#define HEX "[0-9a-fA-F]"

/* Where a path can begin within a text, which may be `file:///home` or `run (/home`. */
#define PATH_START "(?<![\\w.~*-])"
/* A name ends at a semicolon too, which joins frames. */
#define FOLDER "[^/\\s;]{1,255}+"

/* Deeper folders named `home` are mostly a site's own, as in app/views/home/. */
static const char home_pattern[] =
	PATH_START "(?:/proc/\\d+/root|/(?:var|usr|export|host|rootfs|data|nfs|mnt|net|gpfs|lustre)"
		   "(?:/" FOLDER "(?<!www|app|src))?"
		   ")?/(?:home[s\\d]?|Users)/" FOLDER;

static const char identifier_pattern[] =
	/* A session's file, whatever its id looks like. */
	"(?:\\bsess_|_sess[._]|\\bcgisess_|\\bsessionid|\\bci_session)\\K[^/\\s]+"
	/* A UUID. */
	"|" HEX "{8}(?:[-_]" HEX "{4}){3}[-_]" HEX "{12}"
	/* An e-mail address; not getty@tty1.service, express@4.18.2 or logo@2x.png. */
	"|(?<![\\w.+%\\\\\\x80-\\xff-])[\\w.+%\\\\\\x80-\\xff-]{1,255}?(?:@|%40)[\\w\\x80-\\xff-]++"
	"\\.(?!(?:service|socket|slice|scope|timer|target|png|jpe?g|webp|svg|gif)\\b)"
	"[a-zA-Z][\\w.-]*"
	/* An IPv4 address; not the version in rails-6.1.7.10 or libfoo.so.1.2.3.4. */
	"|(?<![a-zA-Z\\d.])(?!(?<=-)\\d\\.)" OCTET "(?:\\." OCTET "){3}(?![a-zA-Z\\d]|\\.\\d)"
	/* An IPv6 or a MAC address; not a time of day or a PCI slot. */
	"|(?<![a-zA-Z\\d:])(?:(?:" HEX "{1,4}:){5,7}" HEX "{1,4}|(?:" HEX "{1,4}:){1,6}(?::" HEX
	"{1,4}){1,6})(?![a-zA-Z\\d])";

static pcre2_code *compile(const char *pattern)
{
	PCRE2_SIZE offset;
	int problem;

	return must_have(pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &problem,
				       &offset, NULL));
}

/* The replacement is one character, so the result is never longer. */
static char *replace_all(const pcre2_code *pattern, const char *text, const char *replacement)
{
	PCRE2_SIZE size = strlen(text) + 2;
	char *result = allocate(size, 1);

	/* Where a text is too much for the matcher, none of it is shown. */
	if (pcre2_substitute(pattern, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
			     PCRE2_SUBSTITUTE_GLOBAL, NULL, NULL, (PCRE2_SPTR)replacement, 1,
			     (PCRE2_UCHAR *)result, &size) < 0)
		memcpy(result, "*", 2);
	return result;
}

static void replace_home(char *text, const char *home)
{
	size_t length = strlen(home);

	for (char *found = text; (found = strstr(found, home)); found++) {
		bool begins_path = found == text || !strchr(TOKEN_CHARACTERS ".~*", found[-1]);

		if (begins_path && strchr("/ ", found[length])) {
			*found = '~';
			memmove(found + 1, found + length, strlen(found + length) + 1);
		}
	}
}

char *mask_homes_in(const char *name, const struct lines *homes)
{
	static pcre2_code *pattern;

	if (!pattern)
		pattern = compile(home_pattern);

	bool may_have_home = strstr(name, "/home") || strstr(name, "/Users/");
	char *masked = may_have_home ? replace_all(pattern, name, "~") : copy_string(name);

	for (size_t i = 0; homes && i < homes->count; i++)
		replace_home(masked, homes->at[i]);
	return masked;
}

char *mask_path(const char *path, const struct lines *homes)
{
	static pcre2_code *pattern;

	if (!pattern)
		pattern = compile(identifier_pattern);

	AUTO_FREE char *without_home = mask_homes_in(path, homes);
	AUTO_FREE char *without_identifiers = replace_all(pattern, without_home, "*");
	struct text masked = {};

	for (const char *rest = without_identifiers; *rest;) {
		struct slice word = { rest, strspn(rest, TOKEN_CHARACTERS) };
		size_t between = strcspn(slice_end(word), TOKEN_CHARACTERS);

		text_add_without_tokens(&masked, word);
		text_add(&masked, slice_end(word), between);
		rest = slice_end(word) + between;
	}
	return text_take(&masked);
}

char *mask_paths_in(const char *sentence, const struct lines *homes)
{
	AUTO_FREE char *copy = copy_string(sentence);
	struct text masked = {};

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		AUTO_FREE char *shown = strchr(word, '/') ? mask_path(word, homes) : NULL;

		text_add_string(&masked, shown ? shown : word);
		text_add_string(&masked, rest ? " " : "");
	}
	return text_take(&masked);
}
