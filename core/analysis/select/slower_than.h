/* --slower-than: a profile of only the requests that took long, and of their waits. */
#pragma once

#include "core/analysis/select/waits.h"

static inline bool slow_limit_is_set(struct slow_limit limit)
{
	return limit.ns || limit.quantile > 0;
}

/* Fails, and says why, unless the profile has requests. */
bool slow_limit_check(const struct profile *profile, struct error *error);

/* Of these waits' time. `holds_requests` says that each of them was part of some request. */
double share_of_slow_requests(const struct wait_stats *stats, uint64_t least_ns,
			      bool holds_requests);

/* Changes the profile too. The waits keep the kinds that the whole recording gave them. */
void keep_slow_requests(struct waits *waits, struct slow_limit limit);
