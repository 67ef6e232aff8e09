/* When a service's requests were slowest. */
#pragma once

#include "core/analysis/account/account.h"

/* Zeroed if it is not known, or if no time stands out. */
struct moment {
	uint64_t second; /* Unix time */
	double latency_ns;
	uint64_t burst_seconds; /* that held nearly all of the requests' time, if those are few */
};

struct moment worst_moment(const struct account *account);
