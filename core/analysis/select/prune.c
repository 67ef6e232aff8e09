#include "core/analysis/select/prune.h"

#include "core/profile/frame.h"

/* Estimated bytes in the embedded profile. */
enum {
	FRAME_BYTES = 5,
	WEIGHT_BYTES = 7,
	NAME_BYTES = 10,
	DETAIL_BYTES = 190,
	BIN_BYTES = 14,
	THREAD_BYTES = 7,
	CAUSE_BYTES = 70,
};

/* Cut-offs come from a ladder of round shares: level 0 is 0, then 1e-9, 1.5e-9, ... up to 1. */
enum {
	STEPS_PER_DECADE = 6,
	LEVEL_COUNT = 9 * STEPS_PER_DECADE + 2,
};

static double level_share(unsigned level)
{
	static const double steps[STEPS_PER_DECADE] = { 1, 1.5, 2, 3, 5, 7 };

	if (!level--)
		return 0;
	return steps[level % STEPS_PER_DECADE] / (double)power_of_ten(9 - level / STEPS_PER_DECADE);
}

/* The tree in which stacks are cut, and where each wait ends in it. */
struct cutting {
	const struct waits *waits;
	const struct prune_options *options;
	const struct tree *tree;
	struct tree reversed;
	uint32_t waker_mark;
	uint32_t *ends;
	uint8_t *levels; /* the highest cut-off that each node survives */
};

static void cutting_free(struct cutting *cutting)
{
	tree_free(&cutting->reversed);
	free(cutting->ends);
	free(cutting->levels);
}

/* The number of frames before the waker's. */
static size_t waiter_length(const struct cutting *cutting, const struct path *path)
{
	size_t length = 0;

	while (length < path->count && path->at[length] != cutting->waker_mark)
		length++;
	return length;
}

/* As in the picture, only the waiter turns round. */
static void reverse_waiter(const struct cutting *cutting, struct path *path, size_t from)
{
	struct path waiter = { path->at, waiter_length(cutting, path) };

	path_reverse(&waiter, from);
}

static void find_ends(struct cutting *cutting)
{
	const struct waits *waits = cutting->waits;
	AUTO_FREE struct path path = {};

	tree_init(&cutting->reversed);
	cutting->waker_mark = names_find(&waits->profile->names, slice_of(FRAME_WAKER_MARK));
	cutting->tree = cutting->options->from_leaf ? &cutting->reversed : &waits->profile->tree;
	cutting->ends = allocate(waits->list.count, sizeof(*cutting->ends));
	for (size_t i = 0; i < waits->list.count; i++) {
		cutting->ends[i] = waits->list.at[i].node;
		if (!cutting->options->from_leaf)
			continue;
		tree_get_path(&waits->profile->tree, cutting->ends[i], &path);
		reverse_waiter(cutting, &path, cutting->options->keep_root);
		cutting->ends[i] = tree_add_path(&cutting->reversed, &path);
	}
}

static unsigned group_of(const struct cutting *cutting, const struct classified_stack *wait)
{
	return wait->side * PANEL_COUNT + (cutting->options->split ? wait_panel(wait) : 0);
}

static void raise_levels(struct cutting *cutting, unsigned group)
{
	const struct waits *waits = cutting->waits;
	size_t count = cutting->tree->nodes.count;
	AUTO_FREE uint64_t *totals = allocate(count, sizeof(*totals));
	uint64_t needed[LEVEL_COUNT], total = 0;

	for (size_t i = 0; i < waits->list.count; i++) {
		if (group_of(cutting, &waits->list.at[i]) == group) {
			totals[cutting->ends[i]] += waits->list.at[i].weight;
			total += waits->list.at[i].weight;
		}
	}
	if (!total)
		return;
	tree_sum_upwards(cutting->tree, totals);
	for (unsigned level = 0; level < LEVEL_COUNT; level++)
		needed[level] = MAX((uint64_t)((long double)total * level_share(level)), 1);

	/* Neighbouring nodes mostly have the same weight, so the search starts where it ended. */
	unsigned level = 0;

	for (size_t node = 0; node < count; node++) {
		while (level && totals[node] < needed[level])
			level--;
		while (level + 1 < LEVEL_COUNT && totals[node] >= needed[level + 1])
			level++;
		cutting->levels[node] = MAX(cutting->levels[node], level);
	}
}

static size_t wait_bytes(const struct waits *waits, const struct classified_stack *wait)
{
	size_t bytes = WEIGHT_BYTES;

	for (size_t i = 0; wait->kind != KIND_WOKEN && i < wait->detail_count; i++) {
		const struct wait_stats *stats = &wait_details(waits, wait)[i].stats;

		bytes += DETAIL_BYTES + stats->histogram.count * BIN_BYTES +
			 stats->tids.count * THREAD_BYTES +
			 MIN(stats->causes.count, 16) * CAUSE_BYTES;
	}
	return bytes;
}

static unsigned choose_level(const struct cutting *cutting)
{
	const struct names *names = &cutting->waits->profile->names;
	AUTO_FREE uint8_t *name_levels = allocate(names_limit(names), sizeof(*name_levels));
	size_t bytes[LEVEL_COUNT] = {}, total = 0;

	for (size_t node = 1; node < cutting->tree->nodes.count; node++) {
		uint8_t level = cutting->levels[node],
			*name_level = &name_levels[tree_name(cutting->tree, node)];

		bytes[level] += level ? FRAME_BYTES : 0;
		*name_level = MAX(*name_level, level);
	}
	for (size_t name = 1; name < names_limit(names); name++)
		if (name_levels[name])
			bytes[name_levels[name]] += names_slice(names, name).length + NAME_BYTES;
	for (size_t i = 0; i < cutting->waits->list.count; i++)
		bytes[cutting->levels[cutting->ends[i]]] +=
			wait_bytes(cutting->waits, &cutting->waits->list.at[i]);

	unsigned lowest = LEVEL_COUNT - 1;

	for (unsigned level = LEVEL_COUNT; level-- > 0;) {
		total += bytes[level];
		if (total <= cutting->options->allowance)
			lowest = level;
	}
	return total <= cutting->options->whole_allowance ? 0 : lowest;
}

/* For each node: itself if it survives, else the nearest node below it that does. */
static uint32_t *find_survivors(const struct cutting *cutting, unsigned level)
{
	uint32_t *survivors = allocate(cutting->tree->nodes.count, sizeof(*survivors));

	for (size_t node = 1; node < cutting->tree->nodes.count; node++)
		survivors[node] = cutting->levels[node] >= level
					  ? node
					  : survivors[tree_parent(cutting->tree, node)];
	return survivors;
}

/* The stack that is left of a reversed one, root first again. */
static uint32_t restore_order(const struct cutting *cutting, uint32_t whole, uint32_t kept,
			      struct path *path)
{
	struct profile *profile = cutting->waits->profile;
	size_t fixed = cutting->options->keep_root && kept;

	tree_get_path(&cutting->reversed, whole, path);

	size_t waiter = waiter_length(cutting, path);

	tree_get_path(&cutting->reversed, kept, path);
	if (path->count < waiter)
		list_add(path, profile_name(profile, slice_of(FRAME_TRUNCATED)));
	reverse_waiter(cutting, path, fixed);
	return tree_add_path(&profile->tree, path);
}

static uint64_t identity(const struct classified_stack *wait)
{
	return key_pair(wait->node, wait->finding << 18 | wait->steady << 17 | wait->side << 16 |
					    wait->kind << 8 | wait->reason);
}

static void add_merged(struct waits *pruned, struct hashmap *merged, struct classified_stack wait,
		       bool ordered)
{
	uint32_t number = hashmap_get(merged, identity(&wait));

	if (number && (!ordered || number == pruned->list.count)) {
		pruned->list.at[number - 1].weight += wait.weight;
		return;
	}
	wait.merged = true;
	wait.detail_count = 0;
	list_add(&pruned->list, wait);
	hashmap_set(merged, identity(&wait), pruned->list.count);
}

double prune_waits(const struct waits *waits, const struct prune_options *options,
		   struct waits *pruned_ret)
{
	CLEANUP(cutting_free) struct cutting cutting = { waits, options };
	AUTO_HASHMAP struct hashmap merged = {};
	AUTO_FREE struct path path = {};

	find_ends(&cutting);
	cutting.levels = allocate(cutting.tree->nodes.count, sizeof(*cutting.levels));
	for (enum side_index side = 0; side < profile_side_count(waits->profile); side++)
		for (unsigned panel = 0; panel < (options->split ? PANEL_COUNT : 1); panel++)
			raise_levels(&cutting, side * PANEL_COUNT + panel);

	unsigned level = choose_level(&cutting);
	AUTO_FREE uint32_t *survivors = find_survivors(&cutting, level);

	*pruned_ret = (struct waits){ waits->profile,
				      .off_cpu = waits->off_cpu,
				      .metric = waits->metric,
				      .workers = waits->workers,
				      .are_tasks = waits->are_tasks,
				      .unit = waits->unit };
	for (size_t i = 0; i < waits->list.count; i++) {
		struct classified_stack wait = waits->list.at[i];
		uint32_t kept = survivors[cutting.ends[i]];

		if (kept == cutting.ends[i]) {
			list_add(&pruned_ret->list, wait);
			continue;
		}
		if (options->from_leaf)
			wait.node = restore_order(&cutting, cutting.ends[i], kept, &path);
		else
			wait.node = kept ?: profile_child(waits->profile, 0, slice_of(FRAME_THIN));
		add_merged(pruned_ret, &merged, wait, options->ordered);
	}
	return level_share(level);
}
