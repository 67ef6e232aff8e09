/* The graph whose width is the requests' time: the request tree, with a frame for each step. */
#pragma once

#include "render/flamegraph/graph.h"
#include "render/render.h"

/* What the legend must explain. */
struct drawn_colors {
	bool has_reason[REASON_COUNT];
	bool has_queue;
};

/* Those of the parts that are wide enough to see. */
struct drawn_colors request_graph_colors(const struct analysis *analysis);

/* Marks the first `mark_limit` findings. What is under `least_share` gets no frames. */
void request_graph_build(struct graph *graph_ret, const struct analysis *analysis,
			 size_t mark_limit, double least_share);
