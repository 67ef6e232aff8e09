#include "core/analysis/select/main_metric.h"

#include "core/profile/frame.h"
#include "core/profile/metrics.h"
#include "core/rules/stack_shape.h"

bool profile_is_off_cpu(const struct profile *profile)
{
	const char *metric = profile_fact(profile, metric);

	if (metric)
		return !strcmp(metric, METRIC_OFF_CPU);

	size_t limit = names_limit(&profile->names);
	AUTO_FREE bool *is_waiting = allocate(limit, sizeof(*is_waiting));
	double waiting = 0;
	bool any = false;

	/* With wakers, the wait is in the middle of the stack. */
	if (names_find(&profile->names, slice_of(FRAME_WAKER_MARK)) &&
	    (names_find(&profile->names, slice_of("schedule")) ||
	     names_find(&profile->names, slice_of("schedule" SUFFIX_KERNEL))))
		return true;
	for (size_t name = 1; name < limit; name++)
		any |= is_waiting[name] = is_waiting_leaf(names_slice(&profile->names, name));
	for (enum side_index side = 0; any && side < SIDE_COUNT; side++)
		for (size_t node = 1; node < profile->sides[side].weights.count; node++)
			if (is_waiting[tree_name(&profile->tree, node)])
				waiting += (double)profile->sides[side].weights.at[node];
	return waiting >
	       ((double)profile->sides[AFTER].total + (double)profile->sides[BEFORE].total) * 0.6;
}

const char *metric_name(const struct profile *profile)
{
	return profile->metric_name ?: profile_fact(profile, metric) ?:
	       profile_is_off_cpu(profile) ? METRIC_OFF_CPU : "samples";
}

static bool refuse_metric(const struct profile *profile, const char *name, struct error *error)
{
	AUTO_TEXT struct text names = {};

	text_add_string(&names, metric_name(profile));
	list_for_each(metric, &profile->metrics)
		text_printf(&names, ", %s", (*metric)->metric_name);
	return fail(error, "%s no metric '%.80s'; record it with --events, or choose from %s",
		    profile->is_comparison ? "the two recordings share" : "the recording has", name,
		    names.at);
}

bool metric_select(struct profile **profile, const char *name, struct error *error)
{
	name = metric_current_name(name);

	struct profile *old = *profile, *chosen = metric_find(old, name);
	AUTO_FREE char *old_name = copy_string(metric_name(old));

	if (!strcmp(name, old_name))
		return true;
	if (!chosen)
		return refuse_metric(old, name, error);

	list_for_each(metric, &old->metrics)
		if (*metric != chosen)
			list_add(&chosen->metrics, *metric);
	old->metrics.count = 0;
	free(chosen->metric_name);
	chosen->metric_name = NULL;

	struct profile *place = metric_profile(chosen, old_name), vacant = *place;
	old->metric_name = copy_string(old_name);
	*place = *old;
	*old = vacant;
	profile_free(old);
	*profile = chosen;
	return true;
}
