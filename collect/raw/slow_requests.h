/* The slowest requests that the kernel has sent so far. */
#pragma once

#include "collect/raw/aggregates.h"

enum {
	FIRST_SLOW_REQUEST_NS = 1000000, /* a quicker one tells nothing */
};

struct raw_request {
	struct slow_request_head head;
	LIST(struct request_wait) waits; /* their stacks are numbers among the aggregates' */
};

/* A zeroed set is empty. */
struct raw_requests {
	LIST(struct raw_request) list; /* the slowest first */
	struct hashmap withdrawn;      /* ids of those that were no requests after all */
	uint64_t floor_ns;	       /* none that is quicker has a chance */
};

void raw_requests_free(struct raw_requests *requests);

/* The record may be only its head. A request can come in several, which are added up. */
void raw_requests_add(struct raw_requests *requests, struct aggregates *aggregates,
		      const struct slow_request_record *record, size_t size);
