/* In the place of the commands that trace, for `make COLLECTOR=no`. */
#include "cli/commands.h"
#include "cli/messages.h"

#define ABSENT "not in this build"

static int refuse(int count, char **arguments)
{
	struct error error;

	error_set(
		&error, ERROR_FAILED,
		"this build only reads and draws; record with one that was made without COLLECTOR=no");
	return report_error(&error);
}

int run_record(const struct command_spec *command, struct settings *settings)
{
	return refuse(0, NULL);
}

const struct command_spec main_command = { "",	   "TARGET",
					   ABSENT, GROUPS_OF_RECORDING | GROUPS_OF_ALL,
					   "svg",  run_record };
const struct command_spec record_command = { "record", "", ABSENT, .run_unparsed = refuse };
const struct command_spec top_command = { "top", "", ABSENT, .run_unparsed = refuse };
const struct command_spec offcputime_command = { "offcputime", "", ABSENT, .run_unparsed = refuse };
const struct command_spec doctor_command = { "doctor", "", ABSENT, .run_unparsed = refuse };
