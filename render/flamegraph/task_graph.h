/*
 * The panel of stalled tasks. A suspended task has no thread, so where a finding is about
 * tasks, the threads' stacks cannot show it.
 */
#pragma once

#include "render/flamegraph/fold.h"
#include "render/render.h"

/* Zeroed, it has no stacks. */
struct task_graph {
	struct waits waits; /* only stalls, without their details, in the tasks' own profile */
	struct marks marks;
	struct folding folding;
};

bool has_task_findings(const struct analysis *analysis);

/* Marks the first `mark_limit` findings. */
void task_graph_build(struct task_graph *graph_ret, const struct analysis *analysis,
		      size_t mark_limit);
void task_graph_free(struct task_graph *graph);
