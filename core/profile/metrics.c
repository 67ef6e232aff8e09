#include "core/profile/metrics.h"

#include "core/profile/frame.h"

struct profile *metric_find(const struct profile *profile, const char *name)
{
	list_for_each(metric, &profile->metrics)
		if (!strcmp((*metric)->metric_name, name))
			return *metric;
	return NULL;
}

bool is_default_metric(const char *name)
{
	return !strcmp(name, METRIC_ON_CPU) || !strcmp(name, METRIC_FOLLOWED) ||
	       starts_with(name, METRIC_FOLLOWED "-");
}

bool has_chosen_metrics(const struct profile *profile)
{
	list_for_each(metric, &profile->metrics)
		if (!is_default_metric((*metric)->metric_name))
			return true;
	return false;
}

struct profile *metric_profile(struct profile *profile, const char *name)
{
	AUTO_FREE char *printable = printable_copy(name);
	struct profile *metric = metric_find(profile, printable);
	size_t place = 0;

	if (metric)
		return metric;
	metric = profile_new();
	metric->metric_name = copy_string(printable);
	metric->is_comparison = profile->is_comparison;
	/* In order of name, so that the order of the input changes no byte. */
	while (place < profile->metrics.count &&
	       strcmp(profile->metrics.at[place]->metric_name, printable) < 0)
		place++;
	list_insert(&profile->metrics, place, metric);
	return metric;
}

struct slice metric_kind(const struct profile *metric, uint32_t node)
{
	struct slice leaf = names_slice(&metric->names, tree_name(&metric->tree, node));

	if (!tree_parent(&metric->tree, node) || !slice_starts(leaf, "[") ||
	    !slice_ends(leaf, "]") || slice_is(leaf, FRAME_TRUNCATED) || frame_suffix(leaf))
		return (struct slice){ "", 0 };
	return slice_between(leaf.at + 1, slice_end(leaf) - 1);
}
