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

/* What a first-time user needs, in shorter words than the table of options has room for. */
static const struct {
	enum option_group group;
	const char *spelling, *help;
} main_options[] = {
	{ GROUP_TRACE, "-p PID, -n NAME", "trace this process, with its descendants" },
	{ GROUP_TRACE, "--container NAME", "trace a container or a pod; -a traces everything" },
	{ GROUP_TRACE, "-- COMMAND ARG...", "run this, and trace it" },
	{ GROUP_TRACE, "-d TIME", "for this long: 30, 500ms, 2m (default: until Ctrl-C)" },
	{ GROUP_CONTINUOUS, "--interval TIME",
	  "record without end, into a file for each interval" },
	{ GROUP_TOP, "--threshold TIME", "the shortest stall to show" },
	{ GROUP_COMPARE, "--fail-above 10%", "exit 3 if the latency grew by more" },
	{ GROUP_SELECT, "--slower-than TIME", "keep only the slow requests: 200ms, p99" },
	{ GROUP_DRAW, "--frames all", "draw the classic flame graph" },
	{ GROUP_OUTPUT, "-o FILE", "write .svg, .png, .html, .md, .json or .folded" },
};

static void print_synopsis(FILE *out, const struct command_spec *command)
{
	AUTO_FREE char *call = format_string("%s%s%s", command->name, *command->name ? " " : "",
					     command->arguments);

	fprintf(out, "  offcpu-flame %-29s %s\n", call, command->purpose);
}

static void print_usage(FILE *out, const struct command_spec *command)
{
	if (*command->name) {
		fputs("Usage:\n", out);
		print_synopsis(out, command);
		return;
	}
	fputs("Shows what a Linux program waits for: sudo offcpu-flame -p PID -d 30 > out.svg\n\nUsage:\n",
	      out);
	for (const struct command_spec *const *each = commands; *each; each++)
		print_synopsis(out, *each);
}

void print_brief_help(FILE *out, const struct command_spec *command)
{
	print_usage(out, command);
	fputc('\n', out);
	for (size_t i = 0; i < ARRAY_SIZE(main_options); i++)
		if (main_options[i].group & command->groups)
			fprintf(out, "  %-20s %s\n", main_options[i].spelling,
				main_options[i].help);
	fprintf(out, "\n`offcpu-flame %s%s--help` lists every option.\n", command->name,
		*command->name ? " " : "");
}

void print_help(const struct command_spec *command)
{
	print_usage(stdout, command);
	if (command->groups & GROUP_TRACE)
		puts("\nTARGET is -p PID, -t TID, -n NAME, --cgroup PATH, --container NAME, -a, or -- COMMAND ARG...");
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
