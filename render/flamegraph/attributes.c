#include "render/flamegraph/attributes.h"

#include "core/formats/read/source.h"
#include "core/profile/frame.h"
#include "core/util/paths.h"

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

static struct svg_attribute *find_attribute(const struct attribute_list *list, const char *name)
{
	list_for_each(attribute, list)
		if (!strcmp(attribute->name, name))
			return attribute;
	return NULL;
}

static void set_attribute(struct attribute_list *list, const char *name, const char *value)
{
	if (!find_attribute(list, name))
		list_add(list, (struct svg_attribute){ copy_string(name) });

	struct svg_attribute *attribute = find_attribute(list, name);

	free(attribute->value);
	attribute->value = printable_copy(value);
}

static void clear_list(struct attribute_list *list)
{
	list_for_each(attribute, list) {
		free(attribute->name);
		free(attribute->value);
	}
	free(list->at);
	*list = (struct attribute_list){};
}

static void clear_function(struct frame_attributes *function)
{
	clear_list(&function->group);
	clear_list(&function->link);
	free(function->title);
	function->title = NULL;
}

/* name="value" name="value". Returns whether all of them were taken. */
static bool add_extras(struct attribute_list *list, char *extras)
{
	bool all_taken = true;

	while (extras && *(extras += strspn(extras, " "))) {
		const char *key = strsep(&extras, "=");

		if (!extras || (*extras != '"' && *extras != '\''))
			return false;

		const char quote[] = { *extras++, '\0' }, *value = strsep(&extras, quote);

		if (is_harmless(key, value))
			set_attribute(list, key, value);
		else
			all_taken = false;
	}
	return all_taken;
}

static bool add_attribute(struct frame_attributes *function, const char *key, char *value)
{
	if (!strcmp(key, "g_extra") || !strcmp(key, "a_extra"))
		return add_extras(key[0] == 'g' ? &function->group : &function->link, value);
	if (!strcmp(key, "title")) {
		free(function->title);
		function->title = printable_copy(value);
		return true;
	}
	if (!strcmp(key, "href") ? !is_safe_link(value) : !is_harmless(key, value))
		return false;
	set_attribute(slice_matches(slice_of(key), "href target") ? &function->link
								  : &function->group,
		      key, value);
	return true;
}

static void add_line(struct attributes *attributes, char *line, const struct source *source,
		     const struct listener *listener)
{
	AUTO_FREE char *name = printable_copy(strsep(&line, "\t"));
	uint32_t number = names_add(&attributes->functions, slice_of(name));

	if (number > attributes->list.count)
		list_add(&attributes->list, (struct frame_attributes){});

	struct frame_attributes *function = &attributes->list.at[number - 1];

	/* The last line for a function wins. */
	clear_function(function);
	for (char *value; (value = strsep(&line, "\t"));) {
		const char *key = strsep(&value, "=");

		if (*key && (!value || !add_attribute(function, key, value)))
			note(listener, NOTE_WARNING,
			     "%s:%zu: '%s' was left out: links may be http, https or relative, and attributes may not run or load anything",
			     source_name(source), source_line_number(source), key);
	}
	if (!find_attribute(&function->link, "href"))
		clear_list(&function->link);
	else if (!find_attribute(&function->link, "target"))
		set_attribute(&function->link, "target", "_top");
}

bool attributes_read(struct attributes *attributes, const char *path,
		     const struct listener *listener, struct error *error)
{
	AUTO_CLOSE int fd = open_given_path(path, O_RDONLY, error);

	if (fd < 0)
		return false;

	struct source *source = source_open(fd, path, error);

	if (!source)
		return false;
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
	list_for_each(function, &attributes->list)
		clear_function(function);
	free(attributes->list.at);
	names_free(&attributes->functions);
}

const struct frame_attributes *attributes_of(const struct attributes *attributes, const char *name)
{
	uint32_t number =
		names_find(&attributes->functions, slice_of(name))
			?: names_find(&attributes->functions, frame_without_suffix(slice_of(name)));

	return number ? &attributes->list.at[number - 1] : NULL;
}
