/* The commands, and the steps that they share. */
#pragma once

#include "cli/outputs.h"
#include "cli/settings.h"

struct command_spec {
	const char *name; /* "" for the main command */
	const char *arguments, *purpose;
	unsigned groups;
	const char *default_format;
	/* Returns the exit status. */
	int (*run)(const struct command_spec *command, struct settings *settings);
	/* In place of that, for a command with another tool's options. */
	int (*run_unparsed)(int count, char **arguments);
};

extern const struct command_spec main_command, record_command, render_command, report_command,
	diff_command, top_command, offcputime_command, doctor_command, describe_command;
extern const struct command_spec *const commands[]; /* ends in NULL */

/* Returns a signalfd. The signals stay blocked, so a second Ctrl-C cannot cut the result short. */
int catch_stop_signals(void);

int run_record(const struct command_spec *command, struct settings *settings);
int run_continuously(struct settings *settings);
int run_render(const struct command_spec *command, struct settings *settings);

/*
 * Sums some of the settings' inputs: files, folders of them, or "-" for standard input. Where the
 * range chooses whole recordings, that is done here; `range` is left as what is still to be cut.
 * The history may be NULL, and stays empty unless there are intervals to compare.
 */
struct profile *read_inputs(size_t first, size_t count, struct settings *settings,
			    struct time_bounds *range, struct history *history,
			    struct error *error);

/* Picks the metric, classifies and filters it, and writes every output. Returns the exit status. */
int deliver(struct profile **whole, struct settings *settings, struct outputs *outputs,
	    bool with_summary);
/* The same in two steps. The first may put another metric in the profile's place. */
bool select_waits(struct waits *waits_ret, struct profile **whole, const struct settings *settings,
		  const struct wait_options *options, struct error *error);
int deliver_waits(struct waits *waits, const struct history *history, struct settings *settings,
		  struct outputs *outputs, bool with_summary);

bool asks_about_events(const struct settings *settings);
int tell_about_events(const struct settings *settings);

/* It fits a screen of 24 lines and 80 columns. */
void print_brief_help(FILE *out, const struct command_spec *command);
void print_help(const struct command_spec *command);
