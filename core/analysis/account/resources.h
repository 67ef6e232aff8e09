/* A service's stalls by what they wait for: one peer, or else one reason. */
#pragma once

#include "core/analysis/account/findings.h"

/* Each list has the call sites of one resource, the costliest first. */
struct resources_of_stalls {
	struct finding_list *at;
	size_t count, capacity;
};

/* The lists share the findings' memory, and own none of it. */
void group_by_resource(struct resources_of_stalls *resources, const struct finding_list *stalls,
		       const struct account *account);
void resources_of_stalls_free(struct resources_of_stalls *resources);

/* Leaves the first, with the figures of all. */
void merge_sites(struct finding_list *sites, struct call_sites *merged);
