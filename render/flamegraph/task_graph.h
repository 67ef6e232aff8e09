/*
 * The panel of stalled tasks. A suspended task has no thread, so where a finding is about
 * tasks, the threads' stacks cannot show it.
 */
#pragma once

#include "render/flamegraph/graph.h"
#include "render/render.h"

/* Only their stalls, without details. Marks the first `mark_limit` findings. */
void task_graph_build(struct graph *graph_ret, const struct analysis *analysis, size_t mark_limit);
