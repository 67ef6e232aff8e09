#include "core/analysis/compare/comparable.h"

#include "core/analysis/judge/judgement.h"
#include "core/profile/frame.h"

/* Each node's weight on one side, with that of its callees or without. The caller frees it. */
static uint64_t *node_weights(const struct waits *waits, enum side_index side, bool inclusive)
{
	uint64_t *weights = allocate(waits->profile->tree.nodes.count, sizeof(*weights));

	list_for_each(wait, &waits->list)
		if (wait->side == side && (inclusive || !wait->merged))
			weights[wait->node] += wait->weight;
	if (inclusive)
		tree_sum_upwards(&waits->profile->tree, weights);
	return weights;
}

/* A merged wait is marked as one. Other weight is not, so there the cut is made again. */
static void pool_thin_stacks(struct waits *copy, const struct scale *scale, enum side_index cut)
{
	uint32_t pool = profile_child(copy->profile, 0, slice_of(FRAME_THIN));
	struct wait_totals totals = waits_totals(copy);
	AUTO_FREE uint64_t *kept = node_weights(copy, cut, !copy->off_cpu);
	AUTO_FREE uint64_t *other = node_weights(copy, !cut, false);

	list_for_each(wait, &copy->list) {
		double floor = copy->profile->sides[cut].cut_off *
			       scaled(scale, cut, totals.by_panel[cut][wait_panel(wait)]);
		bool is_thin = wait->side != cut && !kept[wait->node] &&
			       scaled(scale, wait->side, other[wait->node]) < floor * 2;

		if (copy->off_cpu && (wait->merged || is_thin))
			wait->node = pool;
		while (!copy->off_cpu && is_thin && wait->node != pool && !kept[wait->node])
			wait->node = tree_parent(&copy->profile->tree, wait->node) ?: pool;
	}
}

static uint64_t identity(const struct waits *waits, const struct classified_stack *wait)
{
	uint8_t recorded_reason =
		wait->detail_count ? wait_details(waits, wait)->reason : wait->reason;

	return hash_mix(key_pair(wait->node, wait_evidence(waits, wait)), recorded_reason);
}

/* A stall by evidence or by a rule outweighs idle time, and that a stall by guess. */
static int certainty(const struct classified_stack *wait)
{
	return wait->kind != KIND_STALL ? 1 : wait->is_guess ? 0 : 2;
}

static bool is_judged(const struct classified_stack *wait)
{
	return !wait->merged && wait->kind != KIND_WOKEN && wait->kind != KIND_RUNNING;
}

/* The sides were judged apart, so the same wait can be idle on one, if only for lack of names. */
static void align_verdicts(struct waits *copy)
{
	AUTO_HASHMAP struct hashmap surest = {};
	AUTO_HASHMAP struct hashmap sides_seen = {};

	list_for_each(wait, &copy->list) {
		uint64_t key = identity(copy, wait);
		uint32_t known = hashmap_get(&surest, key);

		if (!is_judged(wait))
			continue;
		hashmap_set(&sides_seen, key, hashmap_get(&sides_seen, key) | 1 << wait->side);
		if (!known || certainty(wait) > certainty(&copy->list.at[known - 1]))
			hashmap_set(&surest, key, wait - copy->list.at + 1);
	}
	list_for_each(wait, &copy->list) {
		uint64_t key = identity(copy, wait);

		if (!is_judged(wait) || hashmap_get(&sides_seen, key) != (1 << AFTER | 1 << BEFORE))
			continue;

		const struct classified_stack *model =
			&copy->list.at[hashmap_get(&surest, key) - 1];

		if (wait->kind != model->kind)
			wait_decide(wait, (struct judgement){ model->kind, model->grounds });
		wait->reason = model->reason;
	}
}

void waits_make_comparable(struct waits *copy_ret, const struct waits *waits,
			   const struct scale *scale)
{
	waits_copy(copy_ret, waits);
	if (waits->off_cpu)
		align_verdicts(copy_ret);
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		if (waits->profile->sides[side].cut_off > 0)
			pool_thin_stacks(copy_ret, scale, side);
}

double share_of_merged_stalls(const struct waits *waits, enum side_index side)
{
	double merged = 0, all = 0;

	list_for_each(wait, &waits->list) {
		if (wait->side != side || wait->kind != KIND_STALL)
			continue;
		all += (double)wait->weight;
		merged += wait->merged ? (double)wait->weight : 0;
	}
	return all > 0 ? merged / all : 0;
}
