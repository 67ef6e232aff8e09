/* `--events list` and `--events NAME --print`. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "collect/events/presets.h"

static bool asks_for_list(const struct settings *settings)
{
	list_for_each(name, &settings->collect.event_lists)
		if (!strcmp(*name, "list"))
			return true;
	return false;
}

bool asks_about_events(const struct settings *settings)
{
	return settings->print_events || asks_for_list(settings);
}

static void print_list(void)
{
	puts("Presets for --events, and the metrics that each records beside off-CPU time:");
	for (const struct preset *preset = presets; preset->name; preset++)
		printf("\n  %-16s %s\n  %-16s %s\n", preset->name, preset->purpose, "",
		       preset->metrics);
	puts("\n`--events NAME --print` gives a file to edit, and -e adds any tracepoint or software event.");
}

int tell_about_events(const struct settings *settings)
{
	const struct collect_options *options = &settings->collect;
	bool all_presets = options->event_lists.count;
	struct error error;

	if (asks_for_list(settings)) {
		print_list();
		return 0;
	}
	list_for_each(name, &options->event_lists)
		all_presets &= preset_named(*name) != NULL;
	if (!all_presets) {
		error_set(
			&error, ERROR_USAGE,
			"--print is for presets; give --events a name from `offcpu-flame --events list`");
		return report_error(&error);
	}
	list_for_each(name, &options->event_lists)
		printf("# %s: %s. Give this file to --events.\n\n%s", *name,
		       preset_named(*name)->purpose, preset_named(*name)->events);
	list_for_each(event, &options->events)
		puts(*event);
	return 0;
}
