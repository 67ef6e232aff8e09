/* The front's request time by handler: the function of the program's that the server calls. */
#pragma once

#include "core/analysis/account/requests_view.h"

struct handler_time {
	uint32_t name;			  /* among the list's; 0 for time outside any handler */
	double ns[SIDE_COUNT];		  /* for each of all requests, or of all runs */
	struct request_part largest_part; /* of the later side */
	LIST(struct request_part) parts;
	struct hashmap part_of_key; /* counting from 1 */
	/* The requests that waited in it, and their mean. Both are 0 where waits were sampled. */
	double requests, mean_ns;
};

/* The largest first, or those that changed most. Empty if no stack has a handler. */
struct handler_times {
	struct handler_time *at;
	size_t count, capacity;
	struct names names;
	double whole_ns[SIDE_COUNT];
	/* While gathering: a handler that all requests have, and that is split by what it calls. */
	const char *dispatcher;
	bool is_of_job; /* whose handlers are only those that a rule names */
};

void handler_times_gather(struct handler_times *times_ret, const struct findings *findings,
			  const struct waits *waits);
void handler_times_free(struct handler_times *times);
