/* The stacks that one or more panels draw, with all that is needed to draw them. */
#pragma once

#include "render/flamegraph/fold.h"

enum graph_kind {
	GRAPH_THREADS, /* the profile's own stacks */
	GRAPH_TASKS,
	GRAPH_REQUESTS,
	GRAPH_COUNT,
};

/* Zeroed, it has no stacks. */
struct graph {
	struct waits waits;
	struct profile *own_profile; /* of those waits, where they are in no other */
	struct scale scale;
	struct marks marks;
	struct folding folding;
	struct rows rows;
	struct hashmap kernel_names; /* imports often lack the suffix */
};

void graph_free(struct graph *graph);
