/* `offcpu-flame describe`: manual pages and completion, from the tables that --help uses. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/options.h"

#define for_each_command(command) \
	for (const struct command_spec *const *command = commands; *command; command++)
#define for_each_option(option, command)                      \
	for (const struct option_spec *option = option_specs; \
	     option < option_specs + option_count; option++)  \
		if (option->group & (command)->groups)

/* Puts `escape` before each of the `special` characters. */
static void print_escaped(const char *text, const char *special, const char *escape)
{
	for (; *text; text++)
		printf("%s%c", strchr(special, *text) ? escape : "", *text);
}

static void print_roff(const char *text)
{
	for (; *text; text++) {
		if (starts_with(text, "µ")) {
			fputs("\\(mc", stdout);
			text++;
		} else {
			printf("%s%c", *text == '-' ? "\\" : "", *text);
		}
	}
}

static void print_manual_options(const struct command_spec *command)
{
	enum option_group group = 0;

	puts(".SH OPTIONS");
	for_each_option(option, command) {
		if (option->group != group)
			printf(".SS %s\n", group_title(group = option->group));
		fputs(".TP\n\\fB", stdout);
		if (option->letter)
			printf("\\-%c\\fR, \\fB", option->letter);
		fputs("\\-\\-", stdout);
		print_roff(option->name);
		printf("\\fR \\fI%s\\fR\n\\&", option->value ?: "");
		print_roff(option->help);
		putchar('\n');
	}
}

static void print_manual(const struct command_spec *command)
{
	const char *dash = *command->name ? "\\-" : "";

	printf(".TH offcpu\\-flame%s%s 1 \"\" \"offcpu\\-flame " PROGRAM_VERSION
	       "\"\n.SH NAME\noffcpu\\-flame%s%s \\- %s\n.SH SYNOPSIS\n",
	       dash, command->name, dash, command->name,
	       *command->name ? command->purpose : "show what a Linux program waits for");
	for_each_command(each) {
		if (*command->name && *each != command)
			continue;
		printf(".TP\n\\fBoffcpu\\-flame %s\\fR ", (*each)->name);
		print_roff((*each)->arguments);
		printf("\n%s\n", (*each)->purpose);
	}
	if (command->groups & GROUP_TRACE)
		puts(".PP\nA TARGET is one of the tracing options that choose threads, or \\fB\\-\\-\\fR and a command.");
	print_manual_options(command);
	puts(".SH EXIT STATUS\n0 done, 1 failed, 2 usage, 3 \\fB\\-\\-fail\\-above\\fR exceeded, 77 not permitted.\n"
	     ".SH ENVIRONMENT\n.TP\n.B DEBUGINFOD_URLS\nservers to ask for missing debug files\n.TP\n.B NO_COLOR\nturns colours off in the terminal\n"
	     ".SH SEE ALSO\nThe manual, by task, is in \\fIshare/doc/offcpu\\-flame\\fR under the prefix that this was installed in.");
}

static bool takes_files(const struct option_spec *option)
{
	return option->value && slice_matches(slice_of(option->value), "*FILE DIR PATH");
}

static void print_bash(void)
{
	fputs("_offcpu_flame() {\n\tlocal words word\n\tCOMPREPLY=()\n\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
	      "\t\t[[ $word == -- ]] && return\n\tdone\n\tcase ${COMP_WORDS[1]} in\n",
	      stdout);
	for (size_t i = 1; commands[i - 1]; i++) {
		const struct command_spec *command = commands[i] ?: commands[0];
		printf("\t%s) words='", *command->name ? command->name : "*");
		for_each_option(option, command)
			printf("--%s ", option->name);
		puts("' ;;");
	}
	fputs("\tesac\n\t((COMP_CWORD == 1)) && words+='", stdout);
	for_each_command(command)
		printf("%s ", (*command)->name);
	puts("'\n\tword=${COMP_WORDS[COMP_CWORD]}\n\t[[ $word == -* ]] || ((COMP_CWORD == 1)) || return\n"
	     "\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\ncomplete -o default -F _offcpu_flame offcpu-flame");
}

static void print_zsh_options(const struct command_spec *command)
{
	fputs("\t_arguments -S", stdout);
	for_each_option(option, command) {
		for (int is_long = !option->letter; is_long <= 1; is_long++) {
			if (is_long)
				printf(" \\\n\t\t\"*--%s[", option->name);
			else
				printf(" \\\n\t\t\"*-%c[", option->letter);
			print_escaped(option->help, "`$\"[]", "\\");
			fputs(!option->value	    ? "]\""
			      : takes_files(option) ? "]:file:_files\""
						    : "]:value: \"",
			      stdout);
		}
	}
	puts(" \\\n\t\t'*:file:_files'\n\t;;");
}

static void print_zsh(void)
{
	fputs("#compdef offcpu-flame\n\nif ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n\tcompadd",
	      stdout);
	for_each_command(command)
		printf(" %s", (*command)->name);
	puts("\n\treturn\nfi\ncase $words[2] in");
	for (size_t i = 1; commands[i - 1]; i++) {
		const struct command_spec *command = commands[i] ?: commands[0];
		printf("%s)\n", *command->name ? command->name : "*");
		print_zsh_options(command);
	}
	puts("esac");
}

static void print_fish(void)
{
	AUTO_TEXT struct text names = {};

	for_each_command(command)
		text_printf(&names, " %s", (*command)->name);
	for_each_command(command) {
		const char *name = (*command)->name;
		if (*name)
			printf("complete -c offcpu-flame -n __fish_use_subcommand -a %s -d \"%s\"\n",
			       name, (*command)->purpose);
		for_each_option(option, *command) {
			printf("complete -c offcpu-flame -n '%s__fish_seen_subcommand_from %s' -l %s",
			       *name ? "" : "not ", *name ? name : names.at, option->name);
			if (option->letter)
				printf(" -s %c", option->letter);
			printf("%s -d '", !option->value	? ""
					  : takes_files(option) ? " -r"
								: " -x");
			print_escaped(option->help, "'\\", "\\");
			puts("'");
		}
	}
}

static int run_describe(const struct command_spec *own, struct settings *settings)
{
	static const struct {
		const char *name;
		void (*print)(void);
	} shells[] = { { "bash", print_bash }, { "zsh", print_zsh }, { "fish", print_fish } };
	const char *kind = settings->inputs.count ? settings->inputs.at[0] : "";
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(shells); i++) {
		if (!strcmp(kind, shells[i].name)) {
			shells[i].print();
			return 0;
		}
	}
	for_each_command(command) {
		if (!strcmp(kind, "man") &&
		    !strcmp((*command)->name,
			    settings->inputs.count > 1 ? settings->inputs.at[1] : "")) {
			print_manual(*command);
			return 0;
		}
	}
	error_set(
		&error, ERROR_USAGE,
		"there is no such description; give bash, zsh, fish, or man and perhaps a command");
	return report_error(&error);
}

const struct command_spec describe_command = {
	"describe", "man|bash|zsh|fish", "print a manual page, or completion", GROUP_GENERAL,
	NULL,	    run_describe,
};
