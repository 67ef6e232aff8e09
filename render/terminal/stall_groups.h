/* Stalls, grouped as the live view lists them. */
#pragma once

#include "core/analysis/judge/stall_log.h"

enum grouping {
	GROUP_BY_FUNCTION,
	GROUP_BY_FILE,
	GROUP_BY_REASON,
	GROUP_BY_THREAD,
	GROUP_BY_STALL, /* each on its own, the newest first */
	GROUP_BY_STACK,
};

struct stall_group {
	char *name; /* the same from one refresh to the next */
	char *label;
	uint64_t ns, count;
	uint64_t end_ns;
	bool is_open;
	struct stall longest;
};

struct stall_groups {
	struct stall_group *at;
	size_t count, capacity;
};

void stall_groups_free(struct stall_groups *stall_groups);

/* Replaces the spots. With a name, only stalls count that have it in the grouping `within`. */
void stall_groups_gather(struct stall_groups *stall_groups, const struct stall_log *log,
			 enum grouping grouping, enum grouping within, const char *name);

/* Of all the workers' time in the window. */
double share_of_workers(const struct stall_log *log, uint64_t ns);
