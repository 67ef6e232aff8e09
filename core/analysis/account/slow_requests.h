/* The slowest requests beside the others, since a rare stall is invisible in a sum. */
#pragma once

#include "core/analysis/account/findings.h"

struct slow_requests {
	uint64_t least_ns; /* 0 if none stand out */
	uint64_t count, others;
	double mean_ns;
};

/* About the slowest one in a hundred, if they take at least twice the median. */
struct slow_requests find_slow_requests(const struct account *requests);

/* How long one request waited in a finding, on average. */
struct slow_wait {
	const struct finding *finding;
	double slow_ns, other_ns;
};

struct slow_waits {
	struct slow_wait *at;
	size_t count, capacity;
};

/* What the slow ones wait for: first what most sets them apart from the others. */
void list_slow_waits(struct slow_waits *waits_ret, const struct findings *findings,
		     const struct details *details, const struct slow_requests *slow);
