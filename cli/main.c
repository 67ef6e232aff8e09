#include "cli/commands.h"
#include "cli/messages.h"

const struct command_spec *const commands[] = {
	&main_command, &record_command,	    &render_command, &report_command,	&diff_command,
	&top_command,  &offcputime_command, &doctor_command, &describe_command, NULL,
};

static const struct command_spec *find_command(const char *name)
{
	for (const struct command_spec *const *command = commands; name && *name && *command;
	     command++)
		if (!strcmp(name, (*command)->name))
			return *command;
	return &main_command;
}

int main(int count, char **arguments)
{
	const struct command_spec *command = find_command(count > 1 ? arguments[1] : NULL);
	int skipped = command != &main_command;
	if (count && starts_with(file_name_of(arguments[0]), offcputime_command.name))
		return offcputime_command.run_unparsed(count, arguments);
	if (command->run_unparsed)
		return command->run_unparsed(count - skipped, arguments + skipped);

	CLEANUP(settings_free) struct settings settings;
	struct error error;

	if (!settings_parse(&settings, command, count - skipped, arguments + skipped, &error))
		return report_error(&error);
	if (settings.brief_help)
		print_brief_help(stdout, command);
	else if (settings.help)
		print_help(command);
	else if (settings.version)
		puts("offcpu-flame " PROGRAM_VERSION);
	else
		return command->run(command, &settings);
	return 0;
}
