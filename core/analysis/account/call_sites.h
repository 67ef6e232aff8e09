/* Which finding each wait belongs to. A finding is one call site, or several that were merged. */
#pragma once

#include "core/util/hashmap.h"

/* A zeroed set knows none. */
struct call_sites {
	uint64_t *of_waits, *of_tasks; /* the id of each one's site, in the order of their lists */
	struct hashmap merged;	       /* from a site's id to a place in the next, from 1 */
	LIST(uint64_t) findings;
};

void call_sites_free(struct call_sites *sites);
void call_sites_merge(struct call_sites *sites, uint64_t site, uint64_t finding);
/* The id of the finding that has this site. */
uint64_t call_sites_finding(const struct call_sites *sites, uint64_t site);
