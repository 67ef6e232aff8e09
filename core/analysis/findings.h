/* Waits grouped by what a programmer would call them: a reason, a function, and what it called. */
#pragma once

#include "core/analysis/normalize.h"

enum {
	MAX_CALLERS = 3,
};

struct finding_side {
	uint64_t weight;
	uint64_t counted_weight; /* the part that the stats describe */
	struct wait_stats stats;
	uint64_t threads;	     /* 0 if unknown */
	uint64_t blocked_throughout; /* threads that were in one such wait from start to end */
};

struct finding {
	enum reason reason;
	enum wait_kind kind;
	/* Names, each 0 where there is none. */
	uint32_t function; /* the nearest frame of the program's own code */
	uint32_t callee;
	uint32_t callers[MAX_CALLERS]; /* of the heaviest stack, from the nearest */
	uint32_t thread;	       /* the thread group with the most weight */
	size_t other_thread_groups;
	enum loop loop;
	uint32_t dependency_caller; /* the program's own frame, if the function is a dependency's */
	uint32_t node;		    /* the function's, in the heaviest stack */
	struct finding_side sides[SIDE_COUNT];
	double figures[SIDE_COUNT];
	enum presence presence;
};

struct finding_list {
	struct finding *at;
	size_t count, capacity;
};

/* Each list is in order of weight or, for a comparison, of change. */
struct findings {
	struct finding_list stalls; /* those worth naming */
	struct finding_list idle, running;
	struct wait_totals totals;
};

void findings_gather(struct findings *findings_ret, const struct waits *waits,
		     const struct scale *scale);
void findings_free(struct findings *findings);

/* Whether the count and the lengths cover all of its time. */
static inline bool finding_is_counted(const struct finding_side *side)
{
	return side->stats.count && side->counted_weight == side->weight;
}

/* In a closed loop, slower waits mean fewer of them, and the time per second hardly moves. */
bool finding_hides_slowdown(const struct finding *finding, const struct scale *scale);
