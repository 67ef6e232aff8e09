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
static const struct classified_stack *best_example(const struct finding *finding, uint32_t node,
						   const struct waits *waits)
{
	const struct classified_stack *best = NULL;

	list_for_each(wait, &waits->list)
		if (wait->weight &&
		    (!best || (COMPARE(likeness(finding, wait), likeness(finding, best))
				       ?: COMPARE(wait->weight, best->weight)) > 0) &&
		    passes_through(&waits->profile->tree, wait->node, node))
			best = wait;
	return best;
}

/* A finding without a function lies at its stack's leaf, but the call that blocked tells more. */
static size_t level_of(struct classifier *classifier, const struct path *path, bool has_function)
{
	size_t kernel_start = classify_stack(classifier, path).kernel_start;

	for (size_t level = kernel_start; !has_function && level-- > 0;) {
		struct traits traits = classifier_traits(classifier, path->at[level]);

		if (!level || !(traits.unnamed || traits.tags & TAG_PLUMBING))
			return level;
	}
	return path->count - 1;
}

void marks_find(struct marks *marks_ret, const struct finding_list *findings, size_t limit,
		const struct waits *waits, bool of_tasks)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };
	AUTO_FREE struct path path = {};

	*marks_ret = (struct marks){};
	for (unsigned i = 0; i < MIN(findings->count, MIN(limit, MAX_MARKS)); i++) {
		const struct finding *finding = &findings->at[i];
		uint32_t node = of_tasks ? finding->task_node : finding->node;
		const struct classified_stack *wait =
			node ? best_example(finding, node, waits) : NULL;

		if (!wait)
			continue;

		bool woken = wait->kind == KIND_WOKEN;

		tree_get_path(&waits->profile->tree, woken ? wait->node : node, &path);
		list_add(marks_ret,
			 (struct mark){ i + 1, wait - waits->list.at,
					woken ? path.count
					      : level_of(&classifier, &path,
							 finding->function || !waits->off_cpu) });
	}
}
