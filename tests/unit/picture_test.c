/* Properties of layout and pruning, over seeded random profiles. */
#include "core/analysis/select/prune.h"
#include "render/flamegraph/layout.h"
#include "tests/unit/unit.h"

static struct profile *random_profile(bool comparison)
{
	struct profile *profile = profile_new();
	struct error error;

	profile->is_comparison = comparison;
	for (uint64_t stacks = 1 + random_below(300); stacks; stacks--) {
		uint32_t node = 0;

		for (uint64_t depth = 1 + random_below(8); depth; depth--)
			node = profile_child(profile, node,
					     (struct slice){ &"abcd"[random_below(4)], 1 });
		ck_assert(profile_add(
			profile, comparison && random_below(2), node,
			(struct decimal){ 1 + (random_below(100000) >> random_below(16)) },
			&error));
	}
	return profile;
}

static void assert_children_tile(const struct layout *layout, const struct box *parent,
				 bool comparison)
{
	const double slack = 1e-9;
	uint64_t weight = parent->self[AFTER];
	double covered = 0, end = parent->start;

	list_for_each(box, &layout->boxes) {
		double middle = box->start + box->width / 2;

		if (box->depth != parent->depth + 1 || middle < parent->start ||
		    middle > parent->start + parent->width)
			continue;
		ck_assert(box->start > parent->start - slack);
		weight += box->weights[AFTER];
		covered += box->width;
		end = MAX(end, box->start + box->width);
	}
	ck_assert_uint_eq(weight, parent->weights[AFTER]);
	ck_assert_double_eq_tol(end - parent->start, covered, slack);
	ck_assert(covered < parent->width + slack);
	if (!comparison)
		ck_assert_double_eq_tol(parent->width,
					(double)weight / layout->boxes.at[0].weights[AFTER], slack);
}

START_TEST(children_tile_their_parent)
{
	for (int round = 0; round < 40; round++) {
		AUTO_PROFILE struct profile *profile = random_profile(round % 4 == 3);
		AUTO_WAITS struct waits waits;
		CLEANUP(layout_free) struct layout layout;

		waits_classify(&waits, profile, &(struct wait_options){});

		struct scale scale = scale_for(&waits, &(struct scale_options){});

		layout_graph(&layout, &(struct graph){ waits, .scale = scale },
			     &(struct layout_options){ .reverse = round % 2,
						       .max_boxes = SIZE_MAX,
						       .max_rows = 100 });
		ck_assert_uint_eq(layout.boxes.at[0].weights[AFTER], profile->sides[AFTER].total);
		list_for_each(box, &layout.boxes)
			assert_children_tile(&layout, box, profile->is_comparison);
	}
}

static uint64_t *inclusive_weights(const struct waits *waits)
{
	uint64_t *weights = allocate(waits->profile->tree.nodes.count, sizeof(*weights));

	list_for_each(wait, &waits->list)
		weights[wait->node] += wait->weight;
	tree_sum_upwards(&waits->profile->tree, weights);
	return weights;
}

START_TEST(pruning_keeps_every_frame_above_the_cut_off_exact)
{
	int cut_profiles = 0;

	for (int round = 0; round < 100; round++) {
		AUTO_PROFILE struct profile *profile = random_profile(false);
		AUTO_WAITS struct waits waits;
		AUTO_WAITS struct waits pruned;

		waits_classify(&waits, profile, &(struct wait_options){});

		size_t nodes = profile->tree.nodes.count;
		AUTO_FREE uint64_t *whole = inclusive_weights(&waits);
		double cut_off = prune_waits(
			&waits, &(struct prune_options){ .allowance = 100 + random_below(3000) },
			&pruned);
		AUTO_FREE uint64_t *left = inclusive_weights(&pruned);

		cut_profiles += cut_off > 0;
		for (size_t node = 0; node < nodes; node++)
			if (left[node] || (double)whole[node] >= cut_off * (double)whole[0])
				ck_assert_uint_eq(left[node], whole[node]);
	}
	ck_assert_int_gt(cut_profiles, 50);
}

UNIT_SUITE("picture", children_tile_their_parent, pruning_keeps_every_frame_above_the_cut_off_exact)
