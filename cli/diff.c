/* `offcpu-flame diff`. */
#include "core/analysis/diff.h"
#include "cli/commands.h"
#include "cli/messages.h"

static struct profile *read_both(struct settings *settings, struct error *error)
{
	AUTO_PROFILE struct profile *before = read_inputs(0, 1, settings, error);
	AUTO_PROFILE struct profile *after = before ? read_inputs(1, 1, settings, error) : NULL;

	return after ? compare_profiles(before, after, &settings->listener, error) : NULL;
}

static int run_diff(const struct command_spec *command, struct settings *settings)
{
	AUTO_OUTPUTS struct outputs outputs = {};
	struct error error;

	if (settings->inputs.count != 2) {
		error_set(&error, ERROR_USAGE,
			  "diff compares two files, or two folders; give BEFORE and AFTER");
		return report_error(&error);
	}
	if (!outputs_open(&outputs, settings, command->default_format, &error))
		return report_error(&error);

	AUTO_PROFILE struct profile *both = read_both(settings, &error);

	return both ? deliver(&both, settings, &outputs, false) : report_error(&error);
}

const struct command_spec diff_command = {
	"diff", "BEFORE AFTER", "compare two profiles", GROUP_READ | GROUP_COMPARE | GROUPS_OF_ALL,
	"svg",	run_diff,
};
