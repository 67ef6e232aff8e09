#include "core/analysis/analysis.h"

#include "core/analysis/account/site.h"
#include "core/analysis/compare/changes.h"
#include "core/analysis/judge/judge.h"
#include "core/analysis/select/range.h"
#include "core/analysis/select/slower_than.h"
#include "core/profile/metrics.h"

static void doubt_where_unexplained(struct waits *waits)
{
	AUTO_WAITS struct waits tasks = {};
	bool has_tasks = waits_classify_tasks(&tasks, waits);

	for (enum side_index side = 0; side < profile_side_count(waits->profile); side++) {
		CLEANUP(account_free) struct account requests = {};

		account_make(&requests, waits, has_tasks ? &tasks : NULL, side, ALL_SERVICES);
		if (requests_are_unexplained(&requests))
			doubt_idle_time(waits, side);
	}
}

bool analysis_select(struct waits *waits_ret, struct profile **whole, const char *metric,
		     const struct wait_options *options, const struct listener *listener,
		     struct error *error)
{
	bool is_range = range_is_set(options->range),
	     is_tail = slow_limit_is_set(options->slower_than);

	if (!range_check_options(options, error))
		return false;
	if (metric && !metric_select(whole, metric, error))
		return false;

	struct profile *profile = *whole;

	if ((is_range && !range_check(profile, options->range, error)) ||
	    (is_tail && !slow_limit_check(profile, error)))
		return false;
	if (is_range && (has_chosen_metrics(profile) ||
			 details_sum(&profile->sides[AFTER].details, sample_period_ns)))
		note(listener, NOTE_INFO,
		     "Only off-CPU time has a timeline, so all other measures are left out.");
	if (is_tail && has_chosen_metrics(profile))
		note(listener, NOTE_WARNING,
		     "only threads' waits are tied to requests, so %s left out",
		     metric_find(profile, METRIC_TASKS) ? "those of tasks are"
							: "the other measures are");
	waits_classify(waits_ret, profile, options);
	doubt_where_unexplained(waits_ret);
	return true;
}

/* Reasons and idle time are a matter of waits. */
static void filter_metrics(const struct filter *filter, const struct profile *from,
			   struct profile *to)
{
	list_for_each(metric, &from->metrics) {
		struct filter by_frames = *filter;
		AUTO_WAITS struct waits waits;

		waits_classify(&waits, *metric, &(struct wait_options){});
		by_frames.reasons = waits.off_cpu ? filter->reasons : 0;
		list_add(&to->metrics, filter_apply(&by_frames, &waits));
		(*list_last(&to->metrics))->metric_name = copy_string((*metric)->metric_name);
	}
}

struct profile *analysis_filter(struct waits *waits, const struct filter *filter)
{
	if (filter_is_empty(filter))
		return NULL;

	const struct profile *unfiltered = waits->profile;
	struct profile *filtered = filter_apply(filter, waits);

	filter_metrics(filter, unfiltered, filtered);
	return filtered;
}

void analysis_gather(struct findings *findings_ret, struct waits *waits, const struct scale *scale,
		     const struct filter *filter)
{
	bool asks_for_cpu_waits = filter->reasons & (1 << REASON_PREEMPTED | 1 << REASON_YIELDED);

	if (waits->profile->is_comparison)
		changes_gather(findings_ret, waits, scale, asks_for_cpu_waits);
	else
		findings_gather(findings_ret, waits, scale);
	findings_number_waits(findings_ret, waits, false);
	add_sites(findings_ret, waits);
}

bool analysis_check_gate(struct verdict *verdict_ret, struct waits *waits, struct gate_input input,
			 struct error *error)
{
	struct scale_options options = absolute_scale_options(input.scale);
	struct scale scale = scale_for(waits, &options);
	CLEANUP(findings_free) struct findings absolute = {};
	AUTO_WAITS struct waits copy = {};

	if (options.basis == input.scale->basis && input.scale->factor <= 0)
		return gate_check(input.gate, waits, &scale, &input.shown->compared, verdict_ret,
				  error);
	waits_copy(&copy, waits);
	analysis_gather(&absolute, &copy, &scale, input.filter);
	return gate_check(input.gate, waits, &scale, &absolute.compared, verdict_ret, error);
}
