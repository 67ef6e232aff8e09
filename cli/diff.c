/* `offcpu-flame diff`. */
#include "core/analysis/compare/diff.h"
#include "cli/commands.h"
#include "cli/messages.h"

static bool select_side(struct waits *waits_ret, struct profile **profile, const char *name,
			const struct settings *settings, struct error *error)
{
	struct error cause;

	return select_waits(waits_ret, profile, settings, &cause) ||
	       fail(error, "%s: %s", name, cause.text);
}

static bool may_hold_waits(const struct profile *profile)
{
	return !profile_fact(profile, metric) || profile_is_off_cpu(profile);
}

/* Each side is judged alone, so that its verdicts do not depend on the other file. */
static struct profile *read_both(struct waits *both_ret, struct settings *settings,
				 struct error *error)
{
	AUTO_PROFILE struct profile *before = read_inputs(0, 1, settings, error);
	AUTO_PROFILE struct profile *after = before ? read_inputs(1, 1, settings, error) : NULL;
	AUTO_WAITS struct waits earlier = {};
	AUTO_WAITS struct waits later = {};

	if (!after)
		return NULL;
	/* A file without details is known to hold waits only by its leaves, which a fix may remove.
	 */
	settings->waits.are_waits = !settings->collect.metric && may_hold_waits(before) &&
				    may_hold_waits(after) &&
				    (profile_is_off_cpu(before) || profile_is_off_cpu(after));
	if (!select_side(&earlier, &before, "BEFORE", settings, error) ||
	    !select_side(&later, &after, "AFTER", settings, error))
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

	AUTO_WAITS struct waits waits = {};
	AUTO_PROFILE struct profile *both = read_both(&waits, settings, &error);

	return both ? deliver_waits(&waits, settings, &outputs, false) : report_error(&error);
}

const struct command_spec diff_command = {
	"diff", "BEFORE AFTER", "compare two profiles", GROUP_READ | GROUP_COMPARE | GROUPS_OF_ALL,
	"svg",	run_diff,
};
