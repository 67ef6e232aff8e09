#include "render/flamegraph/attributes.h"

#include <errno.h>
#include <fcntl.h>

#include "core/formats/read/source.h"
#include "core/profile/frame.h"

/* Nothing here can run script or load anything. */
static const char harmless_attributes[] =
	"id class target rel role opacity fill-opacity stroke stroke-width stroke-opacity "
	"stroke-dasharray font-weight font-style text-decoration data-* aria-*";

static bool is_safe_link(const char *link)
{
	size_t scheme = strcspn(link, ":/?#");

	return link[scheme] != ':' || (scheme == 4 && !strncasecmp(link, "http", 4)) ||
	       (scheme == 5 && !strncasecmp(link, "https", 5));
}

static bool is_harmless(const char *key, const char *value)
{
	return slice_matches(slice_of(key), harmless_attributes) && !strcasestr(value, "url(") &&
	       !strchr(value, '\\') && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

static void set_in(json_t *function, const char *holder, const char *key, const char *value)
{
	if (!json_object_get(function, holder))
		json_object_set_new(function, holder, json_object());
	json_object_set_new(json_object_get(function, holder), key, json_printable(value));
}

/* name="value" name="value". Returns whether all of them were taken. */
static bool add_extras(json_t *function, const char *holder, char *extras)
{
	bool all_taken = true;

	while (extras && *(extras += strspn(extras, " "))) {
		const char *key = strsep(&extras, "=");

		if (!extras || (*extras != '"' && *extras != '\''))
			return false;

		const char quote[] = { *extras++, '\0' }, *value = strsep(&extras, quote);

		if (is_harmless(key, value))
			set_in(function, holder, key, value);
		else
			all_taken = false;
	}
	return all_taken;
}

static bool add_attribute(json_t *function, const char *key, char *value)
{
	if (!strcmp(key, "g_extra") || !strcmp(key, "a_extra"))
		return add_extras(function, key[0] == 'g' ? "group" : "link", value);
	if (!strcmp(key, "title"))
		json_object_set_new(function, key, json_printable(value));
	else if (!strcmp(key, "href") ? is_safe_link(value) : is_harmless(key, value))
		set_in(function, slice_matches(slice_of(key), "href target") ? "link" : "group",
		       key, value);
	else
		return false;
	return true;
}

static void add_line(struct attributes *attributes, char *line, const struct source *source,
		     const struct listener *listener)
{
	AUTO_FREE char *name = printable_copy(strsep(&line, "\t"));
	json_t *function = json_object();

	json_object_set_new(attributes->by_name, name, function);
	for (char *value; (value = strsep(&line, "\t"));) {
		const char *key = strsep(&value, "=");

		if (*key && (!value || !add_attribute(function, key, value)))
			note(listener, NOTE_WARNING,
			     "%s:%zu: '%s' was left out: links may be http, https or relative, and attributes may not run or load anything",
			     source_name(source), source_line_number(source), key);
	}
	if (!json_at(function, "link.href"))
		json_object_del(function, "link");
	else if (!json_at(function, "link.target"))
		set_in(function, "link", "target", "_top");
}

bool attributes_read(struct attributes *attributes, const char *path,
		     const struct listener *listener, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail(error, "cannot open the --nameattr file %s: %s", path, strerror(errno));

	struct source *source = source_open(fd, path, error);

	if (!source)
		return false;
	attributes->by_name = attributes->by_name ?: must_have(json_object());
	for (struct slice line; source_next_line(source, &line);) {
		line = slice_trim(line);

		AUTO_FREE char *copy = must_have(strndup(line.at, line.length));

		if (line.length)
			add_line(attributes, copy, source, listener);
	}

	bool read = source_finish(source, error);

	source_free(source);
	return read;
}

void attributes_free(struct attributes *attributes)
{
	json_decref(attributes->by_name);
}

json_t *attributes_of(const struct attributes *attributes, const char *name)
{
	return json_object_get(attributes->by_name, name)
		       ?: json_object_getn(attributes->by_name, name,
					   frame_without_suffix(slice_of(name)).length);
}
