#include "render/flamegraph/marks.h"

static bool passes_through(const struct tree *tree, uint32_t leaf, uint32_t node)
{
	while (leaf > node)
		leaf = tree_parent(tree, leaf);
	return leaf == node;
}

static int likeness(const struct finding *finding, const struct classified_stack *wait)
{
	return 2 * (wait->kind == finding->kind) + (wait->reason == finding->reason);
}

/* The heaviest of the stacks through its frame that are most like the finding, or NULL. */
static const struct classified_stack *best_example(const struct finding *finding,
						   const struct waits *waits)
{
	const struct classified_stack *best = NULL;

	list_for_each(wait, &waits->list)
		if (wait->weight &&
		    (!best || (COMPARE(likeness(finding, wait), likeness(finding, best))
				       ?: COMPARE(wait->weight, best->weight)) > 0) &&
		    passes_through(&waits->profile->tree, wait->node, finding->node))
			best = wait;
	return best;
}

void marks_find(struct marks *marks_ret, const struct finding_list *findings, size_t limit,
		const struct waits *waits)
{
	AUTO_FREE struct path path = {};

	*marks_ret = (struct marks){};
	for (unsigned i = 0; i < MIN(findings->count, MIN(limit, MAX_MARKS)); i++) {
		const struct finding *finding = &findings->at[i];
		const struct classified_stack *wait =
			finding->node ? best_example(finding, waits) : NULL;

		if (!wait)
			continue;

		bool woken = wait->kind == KIND_WOKEN;

		tree_get_path(&waits->profile->tree, woken ? wait->node : finding->node, &path);
		list_add(marks_ret,
			 (struct mark){ i + 1, wait - waits->list.at, path.count - !woken });
	}
}
