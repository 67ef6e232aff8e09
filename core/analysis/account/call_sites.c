#include "core/analysis/account/call_sites.h"

void call_sites_free(struct call_sites *sites)
{
	free(sites->of_waits);
	free(sites->of_tasks);
	hashmap_free(&sites->merged);
	free(sites->findings.at);
}

void call_sites_merge(struct call_sites *sites, uint64_t site, uint64_t finding)
{
	if (site == finding)
		return;
	list_add(&sites->findings, finding);
	hashmap_set(&sites->merged, site, sites->findings.count);
}

uint64_t call_sites_finding(const struct call_sites *sites, uint64_t site)
{
	/* A later merge has a later place, so this ends. */
	for (uint32_t last = 0, place; (place = hashmap_get(&sites->merged, site)) > last;
	     last = place)
		site = sites->findings.at[place - 1];
	return site;
}
