#include "render/flamegraph/marks.h"

#include "core/analysis/judge/call_site.h"
#include "core/analysis/judge/limits.h"

/* Else it is spread over many, and is marked on its threads. */
static bool is_marked_on_function(const struct finding *finding)
{
	return !reason_is_cpu_wait(finding->reason) &&
	       finding->function_share >= limits.named_share;
}

/* Without a function of the program's, the call that blocked tells most. */
static size_t level_of(const struct waits *waits, struct classifier *classifier,
		       const struct path *path)
{
	struct call_site site = call_site_of(waits->profile, classifier, path);

	if (site.function || !waits->off_cpu)
		return site.function ?: path->count - 1;
	for (size_t level = site.shape.kernel_start; level-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[level]);

		if (!traits.unnamed && !(traits.tags & TAG_PLUMBING))
			return level;
	}
	return 0;
}

void marks_find(struct marks *marks_ret, const struct finding_list *findings, size_t limit,
		const struct waits *waits)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };
	AUTO_FREE struct path path = {};

	*marks_ret = (struct marks){};
	list_for_each(wait, &waits->list) {
		size_t level = 0;

		if (!wait->weight || !wait->finding || wait->finding > MIN(limit, findings->count))
			continue;
		if (is_marked_on_function(&findings->at[wait->finding - 1])) {
			tree_get_path(&waits->profile->tree, wait->node, &path);
			level = level_of(waits, &classifier, &path);
		}
		list_add(marks_ret, (struct mark){ wait - waits->list.at, level, wait->finding });
	}
}
