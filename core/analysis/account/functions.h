/* Time by function, with callers and callees. Threads and kernel frames are not functions here. */
#pragma once

#include "core/analysis/account/scale.h"

enum {
	MAX_NEIGHBOURS = 4,
};

struct neighbour {
	uint32_t name; /* 0 ends the list */
	double figure;
};

/* All but `idle` count stalls only. Self time is that of stacks where it is the innermost. */
struct function {
	uint32_t name;
	double total[SIDE_COUNT], self[SIDE_COUNT];
	double idle;
	struct neighbour callers[MAX_NEIGHBOURS], callees[MAX_NEIGHBOURS];
};

struct functions {
	struct function *at;
	size_t count, capacity;
};

/* Keeps the `limit` heaviest or, of a comparison, those that changed most. */
void functions_gather(struct functions *functions_ret, const struct waits *waits,
		      const struct scale *scale, size_t limit);
