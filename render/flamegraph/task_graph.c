#include "render/flamegraph/task_graph.h"

#include "core/analysis/select/prune.h"

/* Of --max-size. */
static const double task_share = 0.05;

bool has_task_findings(const struct analysis *analysis)
{
	if (analysis_is_comparison(analysis))
		return false;
	list_for_each(finding, &analysis->findings.stalls)
		if (finding->is_of_tasks)
			return true;
	return false;
}

void task_graph_build(struct task_graph *graph_ret, const struct analysis *analysis,
		      size_t mark_limit)
{
	size_t allowance = (size_t)((double)analysis->options->max_size * task_share), kept = 0;
	AUTO_WAITS struct waits tasks = {};

	*graph_ret = (struct task_graph){};
	if (!waits_classify_tasks(&tasks, analysis->waits))
		return;
	list_for_each(wait, &tasks.list) {
		wait->detail_count = 0;
		if (wait_panel(wait) == PANEL_STALLS)
			tasks.list.at[kept++] = *wait;
	}
	tasks.list.count = kept;
	prune_waits(&tasks, &(struct prune_options){ allowance, allowance }, &graph_ret->waits);
	waits_sort(&graph_ret->waits);
	marks_find(&graph_ret->marks, &analysis->findings.stalls, mark_limit, &graph_ret->waits,
		   true);
	fold_waits(&graph_ret->folding, &graph_ret->waits, &analysis->scale, &graph_ret->marks,
		   false);
}

void task_graph_free(struct task_graph *graph)
{
	waits_free(&graph->waits);
	free(graph->marks.at);
	folding_free(&graph->folding);
}
