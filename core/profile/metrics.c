#include "core/profile/metrics.h"

#include "core/profile/frame.h"

enum {
	MAX_NOUN_LENGTH = 24,
};

struct profile *metric_find(const struct profile *profile, const char *name)
{
	list_for_each(metric, &profile->metrics)
		if (!strcmp((*metric)->metric_name, name))
			return *metric;
	return NULL;
}

bool is_default_metric(const char *name)
{
	return !strcmp(name, METRIC_ON_CPU) || !strcmp(name, METRIC_SENDS) ||
	       !strcmp(name, METRIC_FOLLOWED) || starts_with(name, METRIC_FOLLOWED "-");
}

const char *metric_current_name(const char *name)
{
	if (!strcmp(name, FIRST_TASK_NOUN "s"))
		return METRIC_TASKS;
	if (!strcmp(name, METRIC_FOLLOWED "-" FIRST_TASK_NOUN "s"))
		return METRIC_FOLLOWED "-" METRIC_TASKS;
	return name;
}

bool is_task_metric(const char *name)
{
	name = metric_current_name(name);
	return !strcmp(name, METRIC_TASKS) || !strcmp(name, METRIC_FOLLOWED "-" METRIC_TASKS);
}

const char *task_noun(const struct profile *profile)
{
	const struct profile *tasks = metric_find(profile, METRIC_TASKS) ?: profile;
	const char *noun = profile_fact(tasks, task_noun);

	/* It goes into sentences as it is, so a file's word counts only if it is plain. */
	if (!noun || !*noun || strlen(noun) > MAX_NOUN_LENGTH ||
	    noun[strspn(noun, "abcdefghijklmnopqrstuvwxyz ")])
		return "task";
	return noun;
}

bool has_chosen_metrics(const struct profile *profile)
{
	list_for_each(metric, &profile->metrics)
		if (!is_default_metric((*metric)->metric_name) &&
		    (!is_task_metric((*metric)->metric_name) || (*metric)->sides[AFTER].total))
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
