#include "core/analysis/account/service_map.h"

#include "core/analysis/account/requests_view.h"
#include "core/analysis/account/site.h"

/* Of the front's time. It also bounds the size of the map. */
static const double least_link_share = 0.01;

struct mapping {
	struct service_map *map;
	const struct findings *findings;
	const struct details *details;
	double least_ns;
	const struct account *callers[MAX_HOPS];
	bool has_callee;
};

static bool is_among_callers(const struct mapping *mapping, unsigned depth,
			     const struct account *account)
{
	for (unsigned i = 0; i <= depth; i++)
		if (mapping->callers[i]->service_id == account->service_id)
			return true;
	return false;
}

/* The front has `ns` of its time in this service. */
static void add_links(struct mapping *mapping, const struct account *caller, unsigned depth,
		      double ns)
{
	mapping->callers[depth] = caller;
	list_for_each(part, &caller->parts) {
		double link_ns = ns * part->ns / caller->whole_ns;

		if (!part->peer || link_ns < mapping->least_ns)
			continue;

		struct passage passage = passage_of(mapping->findings, mapping->details,
						    caller->service_id, part->peer);

		list_add(mapping->map, (struct service_link){ caller, passage.callee, part->peer,
							      depth, link_ns });
		mapping->has_callee |= passage.callee != NULL;
		if (passage.callee && depth + 1 < MAX_HOPS &&
		    !is_among_callers(mapping, depth, passage.callee))
			add_links(mapping, passage.callee, depth + 1, link_ns * passage.in_callee);
	}
}

void service_map_make(struct service_map *map_ret, const struct findings *findings,
		      const struct waits *waits)
{
	const struct account *front = drawn_account(findings, waits, AFTER);
	const struct site *site = findings->whole[AFTER];

	*map_ret = (struct service_map){};
	if (!front)
		return;

	struct mapping mapping = { map_ret, site ? &site->findings : findings,
				   &(site ? site->profile : waits->profile)->sides[AFTER].details,
				   front->whole_ns * least_link_share };

	add_links(&mapping, front, 0, front->whole_ns);
	if (!mapping.has_callee)
		map_ret->count = 0;
}
