/* The requests that a program served, and the calls that it made, by the port or socket. */
#pragma once

#include "core/profile/stats.h"

enum endpoint_role {
	ENDPOINT_SERVED,
	ENDPOINT_CALLED,
	ENDPOINT_ROLE_COUNT,
};

/* An exchange is a request with its answer. Its length runs from the one's arrival to the other. */
struct endpoint {
	enum endpoint_role role;
	char *name; /* printable: "port 5432" */
	uint64_t total_ns;
	struct wait_stats lengths; /* only the count, the longest and the histogram */
	uint64_t open, open_ns;	   /* unanswered at the end, and their time within the recording */

	/* Of those served. */
	uint64_t queued_ns;			     /* from arrival until the program read them */
	uint64_t connections, connections_queued_ns; /* the same, of first requests alone */
	uint64_t streams; /* answers that went on and on; they count up to their first part */

	/* Of those called: the part of the time, open or not, for which a request was open. */
	uint64_t for_requests_ns;

	uint32_t recording; /* among the details' ids; 0 in a sum over recordings */
};

/* In order of role, name and recording. */
struct endpoints {
	struct endpoint *at;
	size_t count, capacity;
};

void endpoints_free(struct endpoints *endpoints);

/* Copies it, or adds it to the one with the same role, name and recording. */
void endpoints_add(struct endpoints *endpoints, const struct endpoint *more);

/* Adds the figures alone. */
void endpoint_merge(struct endpoint *into, const struct endpoint *from);

/*
 * How many exchanges the recording's waits add up to. Those that were open at its end, and as many
 * at its start, are not counted but have waits in it.
 */
double endpoint_exchanges(const struct endpoint *endpoint);

/* Every count, with its key in files. Ends in a row without a name. */
extern const struct endpoint_key {
	const char *name;
	size_t offset;
} endpoint_keys[];

static inline uint64_t *endpoint_count(const struct endpoint *endpoint,
				       const struct endpoint_key *key)
{
	return (uint64_t *)((char *)endpoint + key->offset);
}
