/*
 * Splits the stacks by their next frame, level by level, and only where the result is wide enough
 * to draw. The work goes with the size of the picture, not with that of the tree.
 */
#include "render/flamegraph/layout.h"

#include "core/profile/frame.h"
#include "render/flamegraph/palette.h"

/* A frame takes the colour of a reason that has this much of its time. */
static const double dominant_share = 0.8;

/* Small and self-contained: every level moves it and reads it again. */
struct stack {
	uint64_t weight;
	size_t first;  /* of its frames, in drawing order */
	uint32_t next; /* its frame at the level being split; 0 if it has ended */
	uint16_t length;
	uint8_t reason;
	uint8_t side : 1;
	uint8_t takes_room : 1;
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
	struct stack *spare;
	struct path frames;
	struct path distinct; /* the names at the level being split */
	size_t *places;	      /* for each name; all 0 between splits */
	uint32_t *ranks;
	uint32_t waker_mark;
	double total_width;
	LIST(struct group) pending;
};

static void placing_free(struct placing *placing)
{
	free(placing->stacks.at);
	free(placing->spare);
	free(placing->frames.at);
	free(placing->distinct.at);
	free(placing->places);
	free(placing->ranks);
	free(placing->pending.at);
}

static bool is_in_panel(const struct layout_options *options, const struct classified_stack *wait)
{
	return wait->weight && (!options->split || wait_panel(wait) == options->panel);
}

static size_t stack_index(const struct classified_stack *wait)
{
	return (size_t)wait->node * 2 + (wait->kind == KIND_WOKEN);
}

/* Of the two sides of a stack, only the larger takes up room. */
static double *growth_of_stacks(const struct placing *placing)
{
	double *growth = allocate(placing->waits->profile->tree.nodes.count * 2, sizeof(*growth));

	list_for_each(wait, &placing->waits->list)
		if (is_in_panel(placing->options, wait))
			growth[stack_index(wait)] +=
				scaled(placing->scale, wait->side, wait->weight) *
				(wait->side == AFTER ? 1 : -1);
	return growth;
}

static void gather_stacks(struct placing *placing)
{
	const struct layout_options *options = placing->options;
	struct profile *profile = placing->waits->profile;
	uint32_t woken = profile_name(profile, slice_of(FRAME_WOKEN));
	AUTO_FREE uint32_t *thread_groups =
		options->separate_threads ? NULL : thread_group_names(profile);
	CLEANUP(tree_cursor_free) struct tree_cursor cursor = {};
	struct path *frames = &placing->frames;
	AUTO_FREE double *growth = profile->is_comparison ? growth_of_stacks(placing) : NULL;

	list_for_each(wait, &placing->waits->list) {
		if (!is_in_panel(options, wait))
			continue;
		waits_prefetch_ahead(placing->waits, wait);
		tree_cursor_move(&cursor, &profile->tree, wait->node);

		size_t first = frames->count;

		list_reserve(frames, MAX(cursor.names.count, 1));
		memcpy(frames->at + first, cursor.names.at, cursor.names.count * sizeof(uint32_t));
		frames->count += cursor.names.count;
		if (thread_groups)
			frames->at[first] = thread_groups[frames->at[first]];
		if (wait->kind == KIND_WOKEN)
			list_add(frames, woken);
		if (options->reverse)
			path_reverse(frames, first + options->separate_threads);
		/* One frame past the last row shows that the stack goes on. */
		frames->count = MIN(frames->count, first + options->max_rows);
		list_add(&placing->stacks,
			 (struct stack){ wait->weight, first, .length = frames->count - first,
					 .reason = wait->reason, .side = wait->side,
					 .takes_room = !growth ||
						       wait->side == (growth[stack_index(wait)] < 0
									      ? BEFORE
									      : AFTER) });
	}
	placing->spare = allocate(placing->stacks.count, sizeof(*placing->spare));
	placing->places = allocate(names_limit(&profile->names), sizeof(*placing->places));
	placing->ranks = names_rank(&profile->names);
	placing->waker_mark = names_find(&profile->names, slice_of(FRAME_WAKER_MARK));
}

/* Widths come from integer sums, so that the order of the stacks cannot change a digit. */
static double measure(const struct placing *placing, struct group *group)
{
	uint64_t drawn[SIDE_COUNT] = {}, by_reason[REASON_COUNT] = {};
	struct box *box = &group->box;

	for (size_t i = group->first; i < group->end; i++) {
		const struct stack *stack = &placing->stacks.at[i];

		box->weights[stack->side] += stack->weight;
		box->self[stack->side] += stack->length == box->depth ? stack->weight : 0;
		drawn[stack->side] += stack->takes_room ? stack->weight : 0;
		by_reason[stack->reason] += stack->side == AFTER ? stack->weight : 0;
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
static int by_rank(const void *a, const void *b, void *context)
{
	const uint32_t *ranks = context;

	return COMPARE(ranks[*(const uint32_t *)a] - 1, ranks[*(const uint32_t *)b] - 1);
}

/* A counting sort: a level has many stacks and few names. */
static void sort_by_next(struct placing *placing, struct stack *stacks, size_t count)
{
	size_t *places = placing->places, place = 0;

	placing->distinct.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!places[stacks[i].next]++)
			list_add(&placing->distinct, stacks[i].next);
	if (placing->distinct.count > 1) {
		qsort_r(placing->distinct.at, placing->distinct.count, sizeof(uint32_t), by_rank,
			placing->ranks);
		list_for_each(name, &placing->distinct) {
			place += places[*name];
			places[*name] = place - places[*name];
		}
		for (size_t i = 0; i < count; i++)
			placing->spare[places[stacks[i].next]++] = stacks[i];
		memcpy(stacks, placing->spare, count * sizeof(*stacks));
	}
	list_for_each(name, &placing->distinct)
		places[*name] = 0;
}

static void split(struct placing *placing, const struct group *parent)
{
	struct stack *stacks = placing->stacks.at;
	uint32_t depth = parent->box.depth;
	double start = parent->box.start;

	for (size_t i = parent->first; i < parent->end; i++)
		stacks[i].next =
			stacks[i].length > depth ? placing->frames.at[stacks[i].first + depth] : 0;
	if (!placing->options->chart)
		sort_by_next(placing, stacks + parent->first, parent->end - parent->first);
	for (size_t first = parent->first, end = first; first < parent->end; first = end) {
		while (end < parent->end && stacks[end].next == stacks[first].next)
			end++;

		struct group child = { first, end, { .depth = depth + 1, .start = start } };

		child.box.width = measure(placing, &child) / placing->total_width;
		start += child.box.width;
		if (!stacks[first].next || child.box.width < placing->options->min_width)
			continue;
		child.box.name = stacks[first].next;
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

static void count_rows(struct layout *layout, double least_width)
{
	size_t kept = 0;

	list_for_each(box, &layout->boxes)
		if (box->width >= least_width)
			layout->rows = MAX(layout->rows, box->depth + 1);
	list_for_each(box, &layout->boxes)
		if (box->depth < layout->rows)
			layout->boxes.at[kept++] = *box;
	layout->boxes.count = kept;
}

void layout_waits(struct layout *layout_ret, const struct waits *waits, const struct scale *scale,
		  const struct layout_options *options)
{
	CLEANUP(placing_free) struct placing placing = { waits, scale, options };

	*layout_ret = (struct layout){};
	gather_stacks(&placing);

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
	count_rows(layout_ret, options->row_width);
}
