#include "render/flamegraph/task_graph.h"

#include "core/analysis/judge/call_site.h"
#include "core/analysis/select/prune.h"

/* Of --max-size. */
static const double task_share = 0.05;

bool has_task_findings(const struct analysis *analysis)
{
	list_for_each(finding, &analysis->findings.stalls)
		if (finding->is_of_tasks)
			return true;
	return false;
}

/* Whether a comparison lists a change of tasks at this wait's call site. */
static bool has_changed(const struct analysis *analysis, const struct waits *tasks,
			struct classifier *classifier, const struct classified_stack *wait)
{
	AUTO_FREE struct path path = {};

	tree_get_path(&tasks->profile->tree, wait->node, &path);

	struct call_site site = call_site_of(tasks->profile, classifier, &path);
	const char *function = profile_true_name(tasks->profile, path.at[site.function]);

	list_for_each(change, &analysis->findings.stalls) {
		/* A wait of no known kind may have been found to be a call. */
		bool is_same_kind = change->reason == wait->reason || wait->reason == REASON_OTHER;

		if (!change->is_of_tasks || !is_same_kind)
			continue;
		if (change->function
			    ? !strcmp(profile_true_name(analysis->waits->profile, change->function),
				      function)
			    : !site.function)
			return true;
	}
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

	CLEANUP(classifier_free) struct classifier classifier = { .profile = tasks.profile };

	list_for_each(wait, &tasks.list) {
		if (wait_panel(wait) != PANEL_STALLS)
			continue;
		wait->detail_count = 0;
		wait->steady = analysis_is_comparison(analysis) &&
			       !has_changed(analysis, &tasks, &classifier, wait);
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
