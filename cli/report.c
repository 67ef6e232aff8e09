/* `offcpu-flame report`, from files or straight from a target. */
#include "cli/commands.h"

static int run_report(const struct command_spec *command, struct settings *settings)
{
	bool records = settings->recording_option || settings->collect.command;

	return (records ? run_record : run_render)(command, settings);
}

const struct command_spec report_command = {
	"report",
	"[FILE...|TARGET]",
	"the report for a ticket",
	GROUPS_OF_RECORDING | GROUP_READ | GROUPS_OF_ALL,
	"html",
	run_report,
};
