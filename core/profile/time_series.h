/* A port's exchanges by the second in which they ended. A long series has longer steps. */
#pragma once

#include "core/util/base.h"

enum {
	MAX_SERIES_POINTS = 120,
};

struct series_point {
	uint64_t second; /* Unix time, and a multiple of the step */
	uint64_t count, total_ns, queued_ns;
};

/* In order of time, without the steps in which nothing ended. A zeroed series is empty. */
struct time_series {
	struct series_point *at;
	size_t count, capacity;
	unsigned doublings; /* of the step, from one second */
};

static inline uint64_t time_series_step_seconds(const struct time_series *series)
{
	return 1ULL << series->doublings;
}

void time_series_add(struct time_series *series, struct series_point point);
/* Makes the step at least this long. */
void time_series_coarsen(struct time_series *series, uint64_t seconds);
void time_series_merge(struct time_series *into, const struct time_series *from);
