#include "cli/commands.h"
#include "cli/options.h"

const char *group_title(enum option_group group)
{
	switch (group) {
	case GROUP_TRACE:
		return "Tracing";
	case GROUP_CONTINUOUS:
		return "Recording without end";
	case GROUP_TOP:
		return "Watching";
	case GROUP_RECORD:
		return "Recording";
	case GROUP_READ:
		return "Reading";
	case GROUP_COMPARE:
		return "Comparing";
	case GROUP_SELECT:
		return "Choosing stacks";
	case GROUP_DRAW:
		return "Drawing";
	case GROUP_OUTPUT:
		return "Output";
	default:
		return "General";
	}
}

static void print_synopsis(FILE *out, const struct command_spec *command)
{
	AUTO_FREE char *call = format_string("%s%s%s", command->name, *command->name ? " " : "",
					     command->arguments);

	fprintf(out, "  offcpu-flame %-30s %s\n", call, command->purpose);
}

void print_usage(FILE *out)
{
	fputs("Shows what a Linux program waits for.\n\nUsage:\n", out);
	for (const struct command_spec *const *command = commands; *command; command++)
		print_synopsis(out, *command);
	fputs("\nTARGET is -p PID, -t TID, -n NAME, --cgroup PATH, --container NAME, -a, or -- COMMAND ARG...\n"
	      "\nExamples:\n"
	      "  sudo offcpu-flame -p 1234 -d 30 > out.svg\n"
	      "  sudo offcpu-flame report -o report.html -- ./server\n"
	      "  offcpu-flame diff before.svg after.svg -o diff.html\n"
	      "\n`offcpu-flame [COMMAND] --help` lists the options.\n",
	      out);
}

void print_help(const struct command_spec *command)
{
	if (*command->name) {
		puts("Usage:");
		print_synopsis(stdout, command);
	} else {
		print_usage(stdout);
	}
	for (size_t i = 0; i < option_count; i++) {
		const struct option_spec *option = &option_specs[i];

		if (!(option->group & command->groups))
			continue;
		if (!i || option->group != option[-1].group)
			printf("\n%s:\n", group_title(option->group));

		AUTO_FREE char *spelling =
			format_string("--%s %s", option->name, option->value ?: "");

		if (option->letter)
			printf("  -%c, %-22s %s\n", option->letter, spelling, option->help);
		else
			printf("      %-22s %s\n", spelling, option->help);
	}
	puts("\nExit status: 0 done, 1 failed, 2 usage, 3 the gate failed, 4 it cannot tell, 77 not permitted.");
}
