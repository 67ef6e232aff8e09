/* `offcpu-flame render`. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"

static const char *input_name(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

static bool read_input(struct profile *profile, const char *path, const struct settings *settings,
		       struct error *error)
{
	AUTO_CLOSE int fd =
		input_name(path) == path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);

	if (fd < 0)
		return fail(error, "cannot open %s: %s; check its name and its mode",
			    input_name(path), strerror(errno));
	return read_profile(profile, fd, input_name(path), &settings->read, error);
}

/* So that a picture of a plain file, read back, still has the unit that it was given. */
static void keep_given_unit(struct profile *profile, const struct settings *settings)
{
	if (!settings->waits.unit || settings->scale.factor > 0)
		return;
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (!profile->sides[side].details.recordings.count)
			details_add_object(&profile->sides[side].details,
					   json_pack("{ss ss so}", "type", "recording", "id",
						     "countname", "unit",
						     json_printable(settings->waits.unit)));
}

struct profile *read_inputs(const char *const *paths, size_t count, struct settings *settings,
			    struct error *error)
{
	struct profile *profile = profile_new();
	bool read = true;

	profile->keeps_order = settings->draw.chart;
	for (size_t i = 0; read && i < count; i++)
		read = read_input(profile, paths[i], settings, error);
	/* A recording in which nothing waited is a result. An empty file is not. */
	if (read && !profile->sides[AFTER].total && !profile->sides[BEFORE].total &&
	    !details_sum(&profile->sides[AFTER].details, "threads"))
		read = fail(
			error,
			"%s: nothing to draw: the input is empty, or has no stack with a weight above zero",
			input_name(paths[0]));
	if (!read) {
		profile_free(profile);
		return NULL;
	}
	keep_given_unit(profile, settings);
	profile_link_details(profile);
	return profile;
}

int run_render(const struct command_spec *command, struct settings *settings)
{
	AUTO_OUTPUTS struct outputs outputs = {};
	struct error error;

	if (!settings->inputs.count && isatty(STDIN_FILENO)) {
		error_set(&error, ERROR_USAGE, "there is no input; name a file, or pipe one in");
		return report_error(&error);
	}
	if (!settings->inputs.count)
		list_add(&settings->inputs, "-");
	if (!outputs_open(&outputs, settings, command->default_format, &error))
		return report_error(&error);

	AUTO_PROFILE struct profile *profile =
		read_inputs(settings->inputs.at, settings->inputs.count, settings, &error);

	return profile ? deliver(&profile, settings, &outputs, false) : report_error(&error);
}

const struct command_spec render_command = {
	"render",
	"[FILE...]",
	"draw or convert; several files are summed",
	GROUP_READ | GROUPS_OF_ALL,
	"svg",
	run_render,
};
