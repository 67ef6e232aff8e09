/* The slowest requests beside the others, since a rare stall is invisible in a sum. */
#pragma once

#include "core/analysis/findings.h"

struct slow_requests {
	uint64_t least_ns; /* 0 if none stand out */
	uint64_t count, others;
};

/* About the slowest one in a hundred, if they take at least twice the median. */
struct slow_requests find_slow_requests(const struct requests *requests);

/* How long one request waited in a finding, on average. */
struct time_per_request {
	double slow_ns, other_ns;
};

struct time_per_request time_per_request(const struct finding *finding,
					 const struct slow_requests *slow);
