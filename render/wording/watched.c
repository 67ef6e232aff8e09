#include "render/wording/watched.h"

#include "core/profile/frame.h"

enum {
	MAX_POOLS = 4,
};

void add_watched_threads(struct text *text, const struct stall_log *log)
{
	CLEANUP(causes_free) struct causes pools = {};
	const struct cause *largest[MAX_POOLS];

	list_for_each(worker, &log->workers) {
		struct slice stem = thread_without_number(slice_of(worker->name));
		AUTO_FREE char *name = format_string("%.*s%s", (int)stem.length, stem.at,
						     stem.at[stem.length] ? "*" : "");

		causes_add(&pools, CAUSE_HOLDER, name, 1);
	}
	if (!pools.count && log->exited_workers) {
		text_printf(text, "Watched %s, now exited.",
			    format_counted(log->exited_workers, "thread").text);
		return;
	}
	if (!pools.count) {
		text_add_string(
			text,
			"No thread was watched, so this says nothing of stalls; choose threads with --workers.");
		return;
	}

	size_t count = causes_heaviest(&pools, CAUSE_HOLDER, largest, MAX_POOLS);

	text_printf(text, "Watched %s:", format_counted(log->workers.count, "thread").text);
	for (size_t i = 0; i < count; i++)
		text_printf(text, "%s %s (%s)", i ? "," : "", largest[i]->name,
			    format_count(largest[i]->amount).text);
	text_add_string(text, pools.count > count ? " and others." : ".");
	if (log->exited_workers)
		text_printf(text, " %s more exited earlier.",
			    format_count(log->exited_workers).text);
}
