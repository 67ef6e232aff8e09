#include "core/analysis/compare/comparing.h"

/* Of the larger total. A stack below it is not tested on its own. */
static const double least_tested_share = 0.005;

struct tested_stack {
	enum reason reason;
	struct tally tallies[SIDE_COUNT];
};

/* Within a finding that held steady, time can still have moved from one caller to another. */
static void test_large_stacks(const struct comparing *comparing, const double *weights,
			      double least, struct hashmap *changed_nodes_ret)
{
	const struct waits *waits = &comparing->waits;
	AUTO_FREE LIST(struct tested_stack) stacks = {};
	AUTO_FREE struct path nodes = {};
	AUTO_HASHMAP struct hashmap place_of_node = {};

	list_for_each(wait, &waits->list) {
		if (weights[wait->node] < least || wait->kind != KIND_STALL ||
		    reason_is_runner_noise(wait->reason))
			continue;
		if (!hashmap_get(&place_of_node, wait->node)) {
			list_add(&stacks, (struct tested_stack){ wait->reason });
			list_add(&nodes, wait->node);
			hashmap_set(&place_of_node, wait->node, stacks.count);
		}
		tally_add_wait(
			&stacks.at[hashmap_get(&place_of_node, wait->node) - 1].tallies[wait->side],
			&comparing->noise, waits, wait);
	}
	for (size_t i = 0; i < stacks.count; i++) {
		struct tally *tallies = stacks.at[i].tallies;

		if (is_beyond_noise(change_between(&comparing->noise, stacks.at[i].reason,
						   &tallies[BEFORE], &tallies[AFTER])))
			hashmap_set(changed_nodes_ret, nodes.at[i], true);
		tally_free(&tallies[BEFORE]);
		tally_free(&tallies[AFTER]);
	}
}

void mark_steady_waits(const struct comparing *comparing, struct waits *waits)
{
	const struct comparison *total = comparing->result;
	const struct classified_stack *copies = comparing->waits.list.at;
	AUTO_FREE double *weights = allocate(waits->profile->tree.nodes.count, sizeof(*weights));
	AUTO_HASHMAP struct hashmap changed_nodes = {};

	list_for_each(wait, &comparing->waits.list)
		weights[wait->node] += scaled(comparing->scale, wait->side, wait->weight);
	test_large_stacks(comparing, weights,
			  MAX(total->figures[BEFORE], total->figures[AFTER]) * least_tested_share,
			  &changed_nodes);
	for (size_t i = 0; i < waits->list.count; i++) {
		uint32_t place =
			hashmap_get(&comparing->place_of_id, comparing->sites->of_waits[i]);
		const struct finding *finding = place ? &comparing->paired.at[place - 1] : NULL;

		waits->list.at[i].steady =
			!finding || is_set_apart(comparing, finding->reason) ||
			(finding->change.is_known && finding->rank <= 0 &&
			 (finding->upstream || is_beside_requests(comparing, finding) ||
			  !hashmap_get(&changed_nodes, copies[i].node))) ||
			copies[i].node != waits->list.at[i].node;
	}
}
