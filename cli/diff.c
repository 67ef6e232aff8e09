/* `offcpu-flame diff`. */
#include "core/analysis/compare/diff.h"
#include "cli/commands.h"
#include "cli/messages.h"

static bool select_side(struct waits *waits_ret, struct profile **profile, const char *name,
			const struct settings *settings, const struct wait_options *options,
			struct error *error)
{
	struct error cause;

	return select_waits(waits_ret, profile, settings, options, &cause) ||
	       fail(error, "%s: %s", name, cause.text);
}

static bool may_hold_waits(const struct profile *profile)
{
	return !profile_fact(profile, metric) || profile_is_off_cpu(profile);
}

/* Each side is judged alone, so that its verdicts do not depend on the other file. */
static struct profile *read_both(struct waits *both_ret, struct settings *settings,
				 struct wait_options *options, struct error *error)
{
	AUTO_PROFILE struct profile *before =
		read_inputs(0, 1, settings, &options[BEFORE].range, NULL, error);
	AUTO_PROFILE struct profile *after =
		before ? read_inputs(1, 1, settings, &options[AFTER].range, NULL, error) : NULL;
	AUTO_WAITS struct waits earlier = {};
	AUTO_WAITS struct waits later = {};

	if (!after)
		return NULL;
	/* A file without details is known to hold waits only by its leaves, which a fix may remove.
	 */
	options[AFTER].are_waits = !settings->collect.metric && may_hold_waits(before) &&
				   may_hold_waits(after) &&
				   (profile_is_off_cpu(before) || profile_is_off_cpu(after));
	options[BEFORE].are_waits = options[AFTER].are_waits;
	if (!select_side(&earlier, &before, "BEFORE", settings, &options[BEFORE], error) ||
	    !select_side(&later, &after, "AFTER", settings, &options[AFTER], error))
		return NULL;
	return compare_waits(both_ret, &earlier, &later, &settings->listener, error);
}

static int run_diff(const struct command_spec *command, struct settings *settings)
{
	AUTO_OUTPUTS struct outputs outputs = {};
	struct error error;

	settings->files_are_runs = true;
	if (settings->inputs.count != 2) {
		error_set(&error, ERROR_USAGE,
			  "diff compares two files, or two folders; give BEFORE and AFTER");
		return report_error(&error);
	}
	if (!outputs_open(&outputs, settings, command->default_format, &error))
		return report_error(&error);

	/* A time of day is another instant on each side. */
	struct wait_options options[SIDE_COUNT] = { settings->waits, settings->waits };
	AUTO_WAITS struct waits waits = {};
	AUTO_PROFILE struct profile *both = read_both(&waits, settings, options, &error);

	return both ? deliver_waits(&waits, NULL, settings, &outputs, false) : report_error(&error);
}

const struct command_spec diff_command = {
	"diff", "BEFORE AFTER", "compare two profiles", GROUP_READ | GROUP_COMPARE | GROUPS_OF_ALL,
	"svg",	run_diff,
};
