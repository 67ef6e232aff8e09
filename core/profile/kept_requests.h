/* The slowest requests of a recording, each with its own waits. */
#pragma once

#include "core/util/base.h"

enum {
	MAX_KEPT_REQUESTS = 20,
};

struct kept_wait {
	uint64_t key; /* of its stack, as the file has it */
	uint64_t ns;
	uint64_t start_ns; /* of the first, from the request's arrival; 0 if that is not known */
};

/* It owns its strings and its waits. */
struct kept_request {
	char *recording; /* its id */
	char *endpoint;
	uint64_t start_ns; /* Unix time */
	uint64_t latency_ns, queued_ns;
	uint64_t tid;		      /* that answered, or 0 */
	LIST(struct kept_wait) waits; /* the longest first */
};

/* The slowest first. */
struct kept_requests {
	struct kept_request *at;
	size_t count, capacity;
};

void kept_requests_free(struct kept_requests *requests);

/* Takes ownership. Past the limit, the quickest goes. */
void kept_requests_add(struct kept_requests *requests, struct kept_request request);
struct kept_request kept_request_copy(const struct kept_request *request);
void kept_request_add_wait(struct kept_request *request, struct kept_wait wait);
