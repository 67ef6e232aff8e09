#include "collect/events/requests.h"

#include <errno.h>
#include <fcntl.h>

#include "collect/events/presets.h"
#include "core/util/paths.h"
#include "core/util/text.h"

enum {
	MAX_FILE_BYTES = 1 << 20,
};

void event_requests_free(struct event_requests *requests)
{
	list_for_each(request, requests) {
		free(request->pattern);
		free(request->origin);
	}
	free(requests->at);
}

static void add_request(struct event_requests *requests, char *owned_pattern, const char *origin)
{
	list_add(requests, (struct event_request){ owned_pattern, copy_string(origin) });
}

/* In reclaim_begin/end, what follows the slash takes the place of the last word. */
static void add_word(struct event_requests *requests, const char *word, const char *origin)
{
	const char *slash = strchr(word, '/');
	const char *stem_end = slash ? memrchr(word, '_', slash - word) : NULL;

	if (!stem_end || !slash[1] || strpbrk(slash + 1, "/=")) {
		add_request(requests, copy_string(word), origin);
		return;
	}
	add_request(requests, format_string("%.*s", (int)(slash - word), word), origin);
	add_request(requests, format_string("%.*s_%s", (int)(stem_end - word), word, slash + 1),
		    origin);
}

void event_requests_parse(struct event_requests *requests, const char *text, const char *origin,
			  bool numbered)
{
	AUTO_FREE char *copy = copy_string(starts_with(text, "\xef\xbb\xbf") ? text + 3 : text);
	size_t number = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *place =
			numbered ? format_string("%s:%zu", origin, ++number) : copy_string(origin);
		*strchrnul(line, '#') = '\0';
		for (const char *word; (word = strsep(&line, " \t\r,"));)
			if (*word)
				add_word(requests, word, place);
	}
}

bool event_requests_load(struct event_requests *requests, const char *name, struct error *error)
{
	const struct preset *preset = preset_named(name);
	if (preset) {
		event_requests_parse(requests, preset->events, name, false);
		return true;
	}

	int fd = open_given_path(name, O_RDONLY, error);
	if (fd < 0 && errno != ENOENT)
		return false;

	AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *text = allocate(MAX_FILE_BYTES + 1, 1);
	size_t size = file ? fread(text, 1, MAX_FILE_BYTES, file) : 0;
	if (!file || ferror(file))
		return fail(
			error,
			"cannot read the events in %s: %s; give a file, or a preset from `offcpu-flame --events list`",
			name, strerror(errno));
	if (size == MAX_FILE_BYTES || strlen(text) < size)
		return fail(
			error,
			"%s is not a list of events; `offcpu-flame --events general --print` gives one to edit",
			name);
	event_requests_parse(requests, text, name, true);
	return true;
}
