/*
 * Splits the stacks by their next frame, level by level, and only where the result is wide enough
 * to draw. The work goes with the size of the picture, not with that of the tree.
 */
#include "render/layout.h"

#include "core/frame.h"
#include "render/palette.h"

/* A frame takes the colour of a reason that has this much of its time. */
static const double dominant_share = 0.8;

struct stack {
	const struct wait *wait;
	size_t first; /* of its frames, in drawing order */
	uint32_t length;
	uint32_t rank; /* of its frame at the level being split; 0 if it has ended */
	double width;
};

/* A box whose children are still to be placed. */
struct group {
	size_t first, end; /* among the stacks */
	struct box box;
};

struct placing {
	const struct waits *waits;
	const struct scale *scale;
	const struct layout_options *options;
	LIST(struct stack) stacks;
	struct path frames;
	uint32_t *ranks;
	uint32_t waker_mark;
	double total_width;
	LIST(struct group) pending;
};

static void placing_free(struct placing *placing)
{
	free(placing->stacks.at);
	free(placing->frames.at);
	free(placing->ranks);
	free(placing->pending.at);
}

static void gather_stacks(struct placing *placing)
{
	const struct layout_options *options = placing->options;
	struct profile *profile = placing->waits->profile;
	uint32_t woken = profile_name(profile, slice_of(FRAME_WOKEN));
	AUTO_FREE uint32_t *towers = options->separate_threads ? NULL : tower_names(profile);
	AUTO_FREE struct path path = {};

	list_for_each(wait, &placing->waits->list) {
		if (!wait->weight || (options->split && wait_panel(wait) != options->panel))
			continue;
		tree_get_path(&profile->tree, wait->node, &path);
		if (towers)
			path.at[0] = towers[path.at[0]];
		if (wait->kind == KIND_WOKEN)
			list_add(&path, woken);
		if (options->reverse)
			path_reverse(&path, options->separate_threads);
		/* One frame past the last row shows that the stack goes on. */
		path.count = MIN(path.count, options->max_rows);
		list_add(&placing->stacks,
			 (struct stack){
				 wait, placing->frames.count, path.count,
				 .width = scaled(placing->scale, wait->side, wait->weight) });
		list_for_each(name, &path)
			list_add(&placing->frames, *name);
	}
	placing->ranks = names_rank(&profile->names);
	placing->waker_mark = names_find(&profile->names, slice_of("--"));
}

static uint64_t stack_identity(const struct wait *wait)
{
	return key_pair(wait->node, wait->kind == KIND_WOKEN);
}

/* Of the two sides of each stack, only the larger takes up room. */
static void overlap_sides(struct placing *placing)
{
	AUTO_TABLE struct table pair_of = {};
	AUTO_FREE double(*sums)[SIDE_COUNT] = allocate(placing->stacks.count + 1, sizeof(*sums));

	list_for_each(stack, &placing->stacks) {
		if (!table_get(&pair_of, stack_identity(stack->wait)))
			table_set(&pair_of, stack_identity(stack->wait), pair_of.count + 1);
		sums[table_get(&pair_of, stack_identity(stack->wait))][stack->wait->side] +=
			stack->width;
	}
	list_for_each(stack, &placing->stacks) {
		const double *pair = sums[table_get(&pair_of, stack_identity(stack->wait))];

		if (stack->wait->side != (pair[BEFORE] > pair[AFTER] ? BEFORE : AFTER))
			stack->width = 0;
	}
}

/* Widths come from integer sums, so that the order of the stacks cannot change a digit. */
static double measure(const struct placing *placing, struct group *group)
{
	uint64_t drawn[SIDE_COUNT] = {}, by_reason[REASON_COUNT] = {};
	struct box *box = &group->box;

	for (size_t i = group->first; i < group->end; i++) {
		const struct stack *stack = &placing->stacks.at[i];
		const struct wait *wait = stack->wait;

		box->weights[wait->side] += wait->weight;
		box->self[wait->side] += stack->length == box->depth ? wait->weight : 0;
		drawn[wait->side] += stack->width > 0 ? wait->weight : 0;
		by_reason[wait->reason] += wait->side == AFTER ? wait->weight : 0;
	}
	box->reason = REASON_MIXED;
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		if (by_reason[reason] &&
		    (double)by_reason[reason] >= dominant_share * (double)box->weights[AFTER])
			box->reason = reason;
	return scaled(placing->scale, AFTER, drawn[AFTER]) +
	       scaled(placing->scale, BEFORE, drawn[BEFORE]);
}

/* Stacks that have ended go last, where they leave a gap above their frame. */
static int by_rank(const void *a, const void *b)
{
	return COMPARE(((const struct stack *)a)->rank - 1, ((const struct stack *)b)->rank - 1);
}

static void split(struct placing *placing, const struct group *parent)
{
	struct stack *stacks = placing->stacks.at;
	uint32_t depth = parent->box.depth;
	bool mixed = false;
	double start = parent->box.start;

	for (size_t i = parent->first; i < parent->end; i++) {
		stacks[i].rank =
			stacks[i].length > depth
				? placing->ranks[placing->frames.at[stacks[i].first + depth]]
				: 0;
		mixed |= stacks[i].rank != stacks[parent->first].rank;
	}
	if (mixed && !placing->options->chart)
		sort_items(stacks + parent->first, parent->end - parent->first, sizeof(*stacks),
			   by_rank);
	for (size_t first = parent->first, end = first; first < parent->end; first = end) {
		while (end < parent->end && stacks[end].rank == stacks[first].rank)
			end++;

		struct group child = { first, end, { .depth = depth + 1, .start = start } };

		child.box.width = measure(placing, &child) / placing->total_width;
		start += child.box.width;
		if (!stacks[first].rank || child.box.width < placing->options->min_width)
			continue;
		child.box.name = placing->frames.at[stacks[first].first + depth];
		child.box.in_waker =
			parent->box.in_waker || (depth && parent->box.name == placing->waker_mark);
		list_add(&placing->pending, child);
	}
}

static int widest_first(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

static void drop_thinnest(struct layout *layout, size_t limit)
{
	AUTO_FREE double *widths = allocate(layout->boxes.count, sizeof(*widths));
	size_t kept = 1;

	for (size_t i = 0; i < layout->boxes.count; i++)
		widths[i] = layout->boxes.at[i].width;
	sort_items(widths, layout->boxes.count, sizeof(*widths), widest_first);
	for (size_t i = 1; i < layout->boxes.count; i++)
		if (layout->boxes.at[i].width > widths[limit] ||
		    (layout->boxes.at[i].width >= 1 && kept < limit))
			layout->boxes.at[kept++] = layout->boxes.at[i];
	layout->boxes.count = kept;
}

void layout_waits(struct layout *layout_ret, const struct waits *waits, const struct scale *scale,
		  const struct layout_options *options)
{
	CLEANUP(placing_free) struct placing placing = { waits, scale, options };

	*layout_ret = (struct layout){};
	gather_stacks(&placing);
	if (waits->profile->is_comparison)
		overlap_sides(&placing);

	struct group root = { 0, placing.stacks.count, { .width = 1 } };

	placing.total_width = measure(&placing, &root);
	list_add(&placing.pending, root);
	while (placing.pending.count) {
		struct group group = placing.pending.at[--placing.pending.count];

		if (group.box.depth == options->max_rows) {
			layout_ret->too_deep = true;
			continue;
		}
		list_add(&layout_ret->boxes, group.box);
		split(&placing, &group);
	}
	if (layout_ret->boxes.count > options->max_boxes)
		drop_thinnest(layout_ret, options->max_boxes);
	list_for_each(box, &layout_ret->boxes)
		layout_ret->rows = MAX(layout_ret->rows, box->depth + 1);
}
