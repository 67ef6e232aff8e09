/* The tables of a section. Each has a column for each of its metrics. */
#pragma once

#include "render/report/sections.h"
#include "render/report/tables.h"

enum breakdown {
	BY_FUNCTION,
	BY_KIND,
	BY_RESOURCE, /* the file, the futex, the peer or the device */
	BREAKDOWN_COUNT,
};

struct table table_of_section(const struct section *section, enum breakdown breakdown,
			      size_t limit);

/* A metric's amounts under the names of a breakdown, in its own unit. */
struct share {
	uint32_t name; /* marked text, among the names */
	double figures[MAX_SECTION_METRICS][SIDE_COUNT];
	bool estimated[MAX_SECTION_METRICS];
};

struct shares {
	struct names names;
	LIST(struct share) list; /* the heaviest, or the most changed, first */
};

void shares_gather(struct shares *shares_ret, const struct section *section,
		   enum breakdown breakdown);
void shares_free(struct shares *shares);
