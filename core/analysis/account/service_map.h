/* Which service calls which, and how much of the front's request time each link has. */
#pragma once

#include "core/analysis/account/route.h"

struct service_link {
	const struct account *caller, *callee; /* the second is NULL if it is not traced */
	const char *peer;
	unsigned depth; /* 0 for the front's own calls */
	double ns;	/* of all the front's requests */
};

/* Each link is followed by those of its callee. */
struct service_map {
	struct service_link *at;
	size_t count, capacity;
};

/* Of the later side. Empty unless a callee is traced. */
void service_map_make(struct service_map *map_ret, const struct findings *findings,
		      const struct waits *waits);
