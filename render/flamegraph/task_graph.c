#include "render/flamegraph/task_graph.h"

#include "core/analysis/select/prune.h"

/* Of --max-size. */
static const double task_share = 0.05;

void task_graph_build(struct graph *graph_ret, const struct analysis *analysis, size_t mark_limit)
{
	const struct findings *findings = &analysis->findings;
	size_t allowance = (size_t)((double)analysis->options->max_size * task_share), kept = 0;
	AUTO_WAITS struct waits tasks = {};

	*graph_ret = (struct graph){ .scale = analysis->scale };
	if (!waits_classify_tasks(&tasks, analysis->waits))
		return;
	findings_number_waits(findings, &tasks, true);
	list_for_each(wait, &tasks.list) {
		uint64_t site = findings->sites.of_tasks[wait - tasks.list.at];

		if (wait_panel(wait) != PANEL_STALLS)
			continue;
		wait->detail_count = 0;
		wait->steady =
			analysis_is_comparison(analysis) && !findings_place_of_site(findings, site);
		tasks.list.at[kept++] = *wait;
	}
	tasks.list.count = kept;
	prune_waits(&tasks, &(struct prune_options){ allowance, allowance }, &graph_ret->waits);
	waits_sort(&graph_ret->waits);
	marks_find(&graph_ret->marks, &findings->stalls, mark_limit, &graph_ret->waits);
	fold_waits(&graph_ret->folding, &graph_ret->waits,
		   &(struct fold_options){ &graph_ret->scale, &graph_ret->marks });
}
