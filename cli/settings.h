/* Everything that the command line can say. */
#pragma once

#include "cli/formats.h"
#include "collect/collect.h"
#include "core/analysis/select/filter.h"
#include "core/formats/read/read.h"

/* A command takes the options of some of these. */
enum option_group {
	GROUP_RECORD = 1 << 0,
	GROUP_READ = 1 << 1,
	GROUP_COMPARE = 1 << 2,
	GROUP_SELECT = 1 << 3,
	GROUP_DRAW = 1 << 4,
	GROUP_OUTPUT = 1 << 5,
	GROUP_GENERAL = 1 << 6,
	GROUP_TRACE = 1 << 7,
	GROUP_TOP = 1 << 8,
	GROUP_CONTINUOUS = 1 << 9,
	GROUPS_OF_RECORDING = GROUP_TRACE | GROUP_RECORD,
	GROUPS_OF_ALL = GROUP_SELECT | GROUP_DRAW | GROUP_OUTPUT | GROUP_GENERAL,
};

struct settings {
	struct collect_options collect;
	struct read_options read;
	struct wait_options waits;
	struct filter filter;
	struct text filter_options; /* as they were given */
	struct scale_options scale;
	struct gate gate;
	bool files_are_runs;
	struct draw_options draw;
	const char *attribute_file;

	uint64_t interval_ns;
	const char *output_folder;
	double kept_files; /* 0 keeps all */

	uint64_t window_ns;
	const char *export_file;
	bool headless;

	LIST(const char *) inputs, outputs;
	LIST(const char *) labels; /* of each input: the last --label before it, or NULL */
	const struct format *format;
	bool plain, print_events;
	bool quiet, verbose, help, brief_help, version;
	const char *recording_option; /* the first that was given, if any */
	struct listener listener;
};

struct command_spec;

/* Parses the arguments after the command's name. Free the settings even if it fails. */
bool settings_parse(struct settings *settings_ret, const struct command_spec *command, int count,
		    char **arguments, struct error *error);
void settings_free(struct settings *settings);
