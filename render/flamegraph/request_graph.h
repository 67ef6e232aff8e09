/* The graph whose width is the requests' time: the request tree, with a frame for each step. */
#pragma once

#include "render/flamegraph/graph.h"
#include "render/render.h"

/* Marks the first `mark_limit` findings. What is under `least_share` gets no frames. */
void request_graph_build(struct graph *graph_ret, const struct analysis *analysis,
			 size_t mark_limit, double least_share);
