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

struct function_choice {
	size_t limit;  /* the heaviest or, of a comparison, those that changed most */
	bool only_own; /* the program's, as if no other frame were on the stack */
	bool without_cpu_waits;
};

void functions_gather(struct functions *functions_ret, const struct waits *waits,
		      const struct scale *scale, struct function_choice choice);
