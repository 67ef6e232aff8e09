/* When a service's requests were slowest. */
#pragma once

#include "core/analysis/account/account.h"

/* Zeroed if it is not known, or if no time stands out. */
struct moment {
	uint64_t second; /* Unix time */
	double latency_ns;
	uint64_t burst_seconds; /* that held nearly all of the requests' time, if those are few */
	uint64_t step_seconds;	/* of which the latency is the mean; 0 for one request's */
};

struct moment worst_moment(const struct account *account);
