#include "cli/settings.h"

#include <getopt.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "core/analysis/select/range.h"

enum {
	DEFAULT_THRESHOLD_NS = 5 * NS_PER_MS,
	OPERAND = 1, /* what getopt returns for an argument that is no option */
	FIRST_LONG_OPTION = 256,
};

struct getopt_tables {
	LIST(struct option) long_options;
	struct text letters;
};

static void getopt_tables_free(struct getopt_tables *tables)
{
	free(tables->long_options.at);
	text_free(&tables->letters);
}

static void build_tables(struct getopt_tables *tables, const struct command_spec *command)
{
	text_add_string(&tables->letters, "-:");
	for (size_t i = 0; i < option_count; i++) {
		const struct option_spec *option = &option_specs[i];

		if (!(option->group & command->groups))
			continue;
		list_add(&tables->long_options,
			 (struct option){ option->name,
					  option->value ? required_argument : no_argument, NULL,
					  FIRST_LONG_OPTION + (int)i });
		if (option->letter)
			text_printf(&tables->letters, "%c%s", option->letter,
				    option->value ? ":" : "");
	}
	list_add(&tables->long_options, (struct option){});
}

static const struct option_spec *find_option(int code)
{
	if (code >= FIRST_LONG_OPTION)
		return &option_specs[code - FIRST_LONG_OPTION];
	for (size_t i = 0; code && i < option_count; i++)
		if (option_specs[i].letter == code)
			return &option_specs[i];
	return NULL;
}

static bool refuse_option(const struct command_spec *command, int code, const char *typed,
			  struct error *error)
{
	const struct option_spec *option = find_option(optopt);
	AUTO_FREE char *name = optopt && optopt < FIRST_LONG_OPTION
				       ? format_string("-%c", optopt)
				       : must_have(strndup(typed, strcspn(typed, "=")));

	if (code == ':')
		return fail_as(error, ERROR_USAGE, "%s needs a value: %s", name, option->value);
	if (optopt >= FIRST_LONG_OPTION)
		return fail_as(error, ERROR_USAGE, "%s takes no value; leave it out", name);
	return fail_as(error, ERROR_USAGE,
		       "unknown or ambiguous option %s; `offcpu-flame %s%s--help` lists them", name,
		       command->name, *command->name ? " " : "");
}

static bool apply_option(struct settings *settings, int code, struct error *error)
{
	const struct option_spec *option = find_option(code);

	if (option->group & GROUPS_OF_RECORDING)
		settings->recording_option = settings->recording_option ?: option->name;
	if (slice_matches(slice_of(option->name), "reason include exclude thread base") ||
	    (!strcmp(option->name, "idle") && !strcmp(optarg, "hide")))
		text_printf(&settings->filter_options, "%s--%s %s",
			    settings->filter_options.length ? " " : "", option->name, optarg);
	if (option->apply(settings, option, optarg, error))
		return true;
	if (code < FIRST_LONG_OPTION)
		return fail_as(error, ERROR_USAGE, "bad value '%s' for -%c: %s", optarg, code,
			       error->text);
	if (!option->value)
		return fail_as(error, ERROR_USAGE, "--%s: %s", option->name, error->text);
	return fail_as(error, ERROR_USAGE, "bad value '%s' for --%s: %s", optarg, option->name,
		       error->text);
}

/* It gives an option's default. */
static bool apply_variable(struct settings *settings, const char *variable, const char *name,
			   struct error *error)
{
	const char *value = getenv(variable);

	for (const struct option_spec *option = option_specs; option < option_specs + option_count;
	     option++)
		if (value && *value && !strcmp(option->name, name) &&
		    !option->apply(settings, option, value, error))
			return fail_as(error, ERROR_USAGE, "bad value '%s' in %s: %s", value,
				       variable, error->text);
	return true;
}

static void add_input(struct settings *settings, const char *path)
{
	list_add(&settings->inputs, path);
	list_add(&settings->labels, settings->collect.label);
}

static bool check_combination(const struct settings *settings, struct error *error)
{
	const struct collect_options *collect = &settings->collect;

	if (collect->user_only && collect->kernel_only)
		return fail_as(error, ERROR_USAGE,
			       "-U and -K together leave no frames; give one of them");
	if (collect->max_ns && collect->min_ns > collect->max_ns)
		return fail_as(error, ERROR_USAGE,
			       "-m is above -M, so no wait would be kept; swap them");
	if (time_bounds_are_reversed(settings->waits.range))
		return fail_as(error, ERROR_USAGE,
			       "--from is not before --to, so no time would be kept; swap them");
	/* Of files, it is not yet known whether the range cuts a timeline. */
	if (collect->timeline && !range_check_options(&settings->waits, error))
		return false;
	if (collect->timeline && collect->summary)
		return fail_as(error, ERROR_USAGE,
			       "--summary keeps no wait events; give either it or --timeline");
	if (target_kinds(collect) > 1)
		return fail_as(
			error, ERROR_USAGE,
			"there are two kinds of target; give either ids and names, a cgroup, a container, -a, or a command");
	if (collect->user_threads && collect->kernel_threads)
		return fail_as(
			error, ERROR_USAGE,
			"-u and -k together leave no threads; give one of them, or -a for both kinds");
	if (collect->kernel_threads && collect->user_only)
		return fail_as(error, ERROR_USAGE,
			       "kernel threads have no user frames; leave out -k or -U");
	if (collect->command_user && !collect->command)
		return fail_as(error, ERROR_USAGE,
			       "--user is for a command that we launch; add -- COMMAND");
	if (settings->inputs.count && (settings->recording_option || collect->command))
		return fail_as(
			error, ERROR_USAGE,
			"unexpected argument '%s'; give a length with -d, and put -- before a command",
			settings->inputs.at[0]);
	return true;
}

bool settings_parse(struct settings *settings_ret, const struct command_spec *command, int count,
		    char **arguments, struct error *error)
{
	CLEANUP(getopt_tables_free) struct getopt_tables tables = {};

	*settings_ret = (struct settings){ .collect.threshold_ns = DEFAULT_THRESHOLD_NS,
					   .draw = draw_options_default() };
	build_tables(&tables, command);
	if (command->groups & GROUP_RECORD &&
	    !apply_variable(settings_ret, "OFFCPU_FLAME_BUDGET", "budget", error))
		return false;
	for (int code; (code = getopt_long(count, arguments, tables.letters.at,
					   tables.long_options.at, NULL)) != -1;) {
		if (code == '?' || code == ':')
			return refuse_option(command, code, arguments[optind - 1], error);
		if (code == OPERAND && command->groups & GROUP_TOP)
			list_add(&settings_ret->collect.names, optarg);
		else if (code == OPERAND)
			add_input(settings_ret, optarg);
		else if (!apply_option(settings_ret, code, error))
			return false;
		settings_ret->brief_help |= code == 'h';
	}
	if (optind < count && command->groups & GROUP_TRACE)
		settings_ret->collect.command = arguments + optind;
	for (int i = optind; i < count && !settings_ret->collect.command; i++)
		add_input(settings_ret, arguments[i]);

	settings_ret->listener = stderr_listener(settings_ret->verbose ? NOTE_DEBUG
						 : settings_ret->quiet ? NOTE_WARNING
								       : NOTE_INFO);
	settings_ret->read.listener = &settings_ret->listener;
	settings_ret->draw.separate_threads = settings_ret->collect.per_thread;

	return check_combination(settings_ret, error);
}

void settings_free(struct settings *settings)
{
	collect_options_free(&settings->collect);
	free(settings->inputs.at);
	free(settings->labels.at);
	free(settings->outputs.at);
	patterns_free(&settings->waits.idle);
	patterns_free(&settings->waits.stall);
	filter_free(&settings->filter);
	text_free(&settings->filter_options);
	draw_options_free(&settings->draw);
}
