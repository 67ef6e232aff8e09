/* `offcpu-flame render`. */
#include <unistd.h>

#include "cli/commands.h"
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

	AUTO_PROFILE struct profile *profile =
		read_inputs(0, settings->inputs.count, settings, &error);

	return profile ? deliver(&profile, settings, &outputs, false) : report_error(&error);
}

const struct command_spec render_command = {
	"render", "[FILE...]", "draw, convert or sum files", GROUP_READ | GROUPS_OF_ALL,
	"svg",	  run_render,
};
