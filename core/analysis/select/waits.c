#include "core/analysis/select/waits.h"

#include "core/profile/frame.h"
#include "core/profile/metrics.h"

void waits_copy(struct waits *copy_ret, const struct waits *waits)
{
	*copy_ret = *waits;
	memset(&copy_ret->list, 0, sizeof(copy_ret->list));
	list_for_each(wait, &waits->list)
		list_add(&copy_ret->list, *wait);
}

void waits_free(struct waits *waits)
{
	free(waits->list.at);
	waits->list.at = NULL;
}

void waits_borrow_names(struct waits *waits)
{
	waits->metric = !waits->are_tasks && profile_fact(waits->profile, group)
				? profile_fact(waits->profile, metric)
				: NULL;
	waits->workers = profile_fact(waits->profile, workers);
}

/* Whether the file was written with a filter that drops stalls. */
static bool was_narrowed(const struct profile *profile)
{
	static const char *const narrowing[] = { "--include", "--exclude", "--thread", "--base",
						 "--reason" };

	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		list_for_each(recording, &profile->sides[side].details.recordings)
			for (size_t i = 0; recording->filters.stacks && i < ARRAY_SIZE(narrowing);
			     i++)
				if (strstr(recording->filters.stacks, narrowing[i]))
					return true;
	return false;
}

void waits_describe(struct waits *waits_ret, struct profile *profile,
		    const struct wait_options *options)
{
	const char *metric = profile->metric_name ?: profile_fact(profile, metric);

	metric = metric ?: "";
	*waits_ret = (struct waits){ .profile = profile, .off_cpu = profile_is_off_cpu(profile) };
	waits_ret->options = options;
	waits_ret->is_narrowed = range_is_set(options->range) || was_narrowed(profile);
	waits_ret->are_tasks = is_task_metric(metric);
	waits_ret->off_cpu |=
		waits_ret->are_tasks || options->are_waits || !strcmp(metric, METRIC_FOLLOWED);
	waits_ret->unit = options->unit ? unit_named(options->unit, profile->decimals)
					: profile_unit(profile, waits_ret->off_cpu);
	waits_borrow_names(waits_ret);
}

void waits_weigh_by_details(struct waits *waits)
{
	struct profile *profile = waits->profile;
	size_t kept = 0;

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		list_for_each(weight, &profile->sides[side].weights)
			*weight = 0;
		profile->sides[side].total = 0;
	}
	list_for_each(wait, &waits->list) {
		struct side *side = &profile->sides[wait->side];

		wait->weight = 0;
		for (size_t i = 0; i < wait->detail_count; i++)
			wait->weight += wait_details(waits, wait)[i].weight;
		side->weights.at[wait->node] += wait->weight;
		side->total += wait->weight;
		if (wait->weight)
			waits->list.at[kept++] = *wait;
	}
	waits->list.count = kept;
	profile->order.count = 0;
	profile->keeps_order = false;
	list_for_each(metric, &profile->metrics)
		profile_free(*metric);
	profile->metrics.count = 0;
}

bool wait_lasts_throughout(const struct waits *waits, const struct classified_stack *wait)
{
	uint64_t duration_ns = details_duration_ns(&waits->profile->sides[wait->side].details),
		 ns = 0;

	for (size_t i = 0; i < wait->detail_count; i++)
		list_for_each(bin, &wait_details(waits, wait)[i].stats.histogram)
			ns += bin->mean_ns * 2 > duration_ns ? bin->total_ns : 0;
	return duration_ns && ns * 2 > amount_of_weight(&waits->unit, wait->weight);
}

static int compare_at_one_node(const void *left, const void *right)
{
	const struct classified_stack *a = left, *b = right;
	int by_origin = COMPARE(a->merged, b->merged) ?: COMPARE(a->side, b->side);
	int by_class = COMPARE(a->kind, b->kind) ?: COMPARE(a->reason, b->reason);
	int by_place = COMPARE(a->finding, b->finding) ?: COMPARE(a->first_detail, b->first_detail);

	return by_origin ?: by_class ?: COMPARE(a->weight, b->weight) ?: by_place;
}

void waits_sort(struct waits *waits)
{
	const struct tree *tree = &waits->profile->tree;
	AUTO_FREE bool *wanted = allocate(tree->nodes.count, sizeof(*wanted));
	AUTO_FREE uint32_t *ranks = names_rank(&waits->profile->names);
	AUTO_FREE struct path order = {};

	list_for_each(wait, &waits->list)
		wanted[wait->node] = true;
	for (size_t node = tree->nodes.count - 1; node; node--)
		wanted[tree_parent(tree, node)] |= wanted[node];
	tree_walk_in_order(tree, wanted, ranks, &order);

	/* Chains of the waits at each node, by their numbers from 1. */
	AUTO_FREE uint32_t *last = allocate(tree->nodes.count, sizeof(*last));
	AUTO_FREE uint32_t *previous = allocate(waits->list.count + 1, sizeof(*previous));
	AUTO_FREE struct classified_stack *unsorted = waits->list.at;

	for (size_t number = 1; number <= waits->list.count; number++) {
		previous[number] = last[unsorted[number - 1].node];
		last[unsorted[number - 1].node] = number;
	}
	memset(&waits->list, 0, sizeof(waits->list));
	list_for_each(node, &order) {
		size_t first = waits->list.count;

		for (uint32_t number = last[*node]; number; number = previous[number])
			list_add(&waits->list, unsorted[number - 1]);
		if (waits->list.count > first)
			sort_items(waits->list.at + first, waits->list.count - first,
				   sizeof(struct classified_stack), compare_at_one_node);
	}
}

void waits_put_in_order(struct waits *waits)
{
	AUTO_FREE struct classified_stack *by_stack = waits->list.at;
	AUTO_HASHMAP struct hashmap wait_of_node = {};

	for (size_t i = waits->list.count; i-- > 0;)
		hashmap_set(&wait_of_node, by_stack[i].node, i + 1);
	memset(&waits->list, 0, sizeof(waits->list));
	list_for_each(occurrence, &waits->profile->order) {
		list_add(&waits->list, by_stack[hashmap_get(&wait_of_node, occurrence->node) - 1]);
		list_last(&waits->list)->weight = occurrence->weight;
	}
}

struct wait_totals waits_totals(const struct waits *waits)
{
	struct wait_totals totals = {};

	list_for_each(wait, &waits->list) {
		totals.by_panel[wait->side][wait_panel(wait)] += wait->weight;
		totals.by_reason[wait->side][wait_panel(wait)][wait->reason] += wait->weight;
	}
	return totals;
}

uint32_t *thread_group_names(struct profile *profile)
{
	size_t limit = names_limit(&profile->names);
	uint32_t *thread_groups = allocate(limit, sizeof(*thread_groups));
	CLEANUP(names_free) struct names stems = {};
	AUTO_FREE struct path first_of_stem = {};

	for (size_t name = 0; name < limit; name++)
		thread_groups[name] = name;
	list_for_each(root, &profile->tree.first_names) {
		uint32_t name = *root;
		struct slice text = slice_of(profile_true_name(profile, name));
		struct slice stem = thread_without_number(text);

		if (stem.length == text.length)
			continue;

		uint32_t number = names_add(&stems, stem);

		if (number > first_of_stem.count) {
			list_add(&first_of_stem, name);
			continue;
		}

		AUTO_FREE char *label = format_string("%.*s*", (int)stem.length, stem.at);

		thread_groups[name] = thread_groups[first_of_stem.at[number - 1]] =
			profile_name(profile, slice_of(label));
	}
	return thread_groups;
}
