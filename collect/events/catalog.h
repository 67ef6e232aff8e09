/* The events that this kernel has. */
#pragma once

#include <linux/perf_event.h>

#include "core/util/names.h"

struct catalog {
	struct names names; /* software events, and tracepoints as system:name */
	int tracefs_fd;	    /* -1 leaves only the tracepoints that need no tracefs */
};

void catalog_open(struct catalog *catalog_ret);
void catalog_close(struct catalog *catalog);

/* Fills in the type and the config. Fails for a tracepoint whose id cannot be read. */
bool catalog_describe(const struct catalog *catalog, const char *name,
		      struct perf_event_attr *event_ret);

/* The name that the fewest edits lead to. */
const char *catalog_nearest(const struct catalog *catalog, const char *name);
