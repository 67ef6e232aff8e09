/* `offcpu-flame render`. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/history.h"
#include "cli/messages.h"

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

	CLEANUP(history_free) struct history history = {};
	AUTO_PROFILE struct profile *profile =
		read_inputs(0, settings->inputs.count, settings, &settings->waits.range,
			    needs_history(settings, &outputs) ? &history : NULL, &error);
	AUTO_WAITS struct waits waits = {};

	if (!profile || !select_waits(&waits, &profile, settings, &settings->waits, &error))
		return report_error(&error);
	return deliver_waits(&waits, history.intervals.count ? &history : NULL, settings, &outputs,
			     false);
}

const struct command_spec render_command = {
	"render", "[FILE...]", "draw, convert or sum files", GROUP_READ | GROUPS_OF_ALL,
	"svg",	  run_render,
};
