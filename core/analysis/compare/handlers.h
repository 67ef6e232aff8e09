/* The latency of the requests that go through one function, so that cheap ones hide no others. */
#pragma once

#include "core/analysis/compare/request_sets.h"

/* `service` has all of the service's requests. */
void compare_handlers(struct latencies *latencies, const struct waits *waits,
		      const struct request_sets *service);
