#include "cli/history.h"

#include "core/analysis/analysis.h"
#include "core/analysis/select/slower_than.h"
#include "core/profile/mask.h"
#include "core/profile/split.h"
#include "render/wording/history.h"

bool needs_history(const struct settings *settings, const struct outputs *outputs)
{
	if (settings->collect.metric || slow_limit_is_set(settings->waits.slower_than))
		return false;
	list_for_each(output, &outputs->list)
		if (output->format->needs_findings && output->format->render)
			return true;
	return false;
}

/* It takes the steps that a report of this recording alone would. */
static void add_interval(struct history *history, const struct recording_index *index,
			 const char *id, struct settings *settings)
{
	AUTO_PROFILE struct profile *profile = profile_of_recordings(index, &id, 1);
	struct wait_options options = settings->waits;
	AUTO_WAITS struct waits waits = {};
	struct error error;

	options.range = (struct time_bounds){};
	if (!settings->collect.style.full_paths)
		profile_mask(profile, NULL);
	if (!analysis_select(&waits, &profile, NULL, &options, NULL, &error))
		return;

	AUTO_PROFILE struct profile *filtered = analysis_filter(&waits, &settings->filter);

	if (!findings_have_answer(&waits) || waits.unit.ns <= 0)
		return;

	struct analysis analysis = { .waits = &waits,
				     .scale = scale_for(&waits, &(struct scale_options){}),
				     .options = &settings->draw };
	struct interval_wording wording = interval_wording_for(&analysis);

	analysis_gather(&analysis.findings, &waits, &analysis.scale, &settings->filter);
	history_add(history, &waits, &analysis.findings, &wording);
	findings_free(&analysis.findings);
}

void add_intervals_to_history(struct history *history, const struct profile *profile,
			      struct settings *settings)
{
	const struct details *details = &profile->sides[AFTER].details;
	CLEANUP(recording_index_free) struct recording_index index = {};

	if (profile->is_comparison || profile_mixes_recordings(profile))
		return;
	recording_index_build(&index, profile);
	list_for_each(recording, &details->recordings) {
		if (!recording_is_interval(recording) ||
		    details_recording(details, recording->id) != recording)
			continue;
		if (recording_has_stacks(&index, recording->id))
			add_interval(history, &index, recording->id, settings);
	}
}
