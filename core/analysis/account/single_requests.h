/* What one of the slowest requests was, and what it waited for. */
#pragma once

#include "core/analysis/judge/classify.h"

struct single_wait {
	enum reason reason;
	uint32_t evidence;
	uint32_t function, callee; /* names, or 0 */
	uint64_t ns, start_ns;	   /* as in struct kept_wait */
	uint32_t node;		   /* of its longest stack */
};

struct single_request {
	const struct kept_request *kept;
	uint32_t handler;		/* a name, or 0 if it never waited */
	LIST(struct single_wait) waits; /* by call site, the longest first */
};

struct single_requests {
	struct single_request *at;
	size_t count, capacity;
};

/* The slowest first. Empty for a comparison, and for a part of a recording. */
void list_single_requests(struct single_requests *requests_ret, const struct waits *waits);
void single_requests_free(struct single_requests *requests);
