/* Where a thread was seen: its stack with names, and whether that is a place of rest. */
#pragma once

#include "collect/build/stack_symbolizer.h"
#include "core/profile/profile.h"
#include "core/rules/stack_shape.h"

/* One call on a stack. With inlined functions, it has several names. */
struct call {
	uint32_t function; /* its outermost name */
	uint32_t node;	   /* the stack up to and with it */
	uint32_t location;
	bool is_own;  /* the program's code, not a library's */
	bool is_task; /* a runtime's frame, into which the program's code may be inlined */
};

struct sighting {
	uint32_t node;
	enum reason reason;
	enum loop loop;
	bool in_blocking_pool;
	bool parks; /* by its names, it is in a loop's poll or a runtime's place for spare workers
		     */
	uint32_t first_call, depth;
};

/* The waits of one stack, from which the resting places are worked out. */
struct haunt {
	uint32_t node;
	enum reason reason;
	char state;
	uint64_t ns;
	struct wait_stats stats;
};

struct sightings {
	struct namer *namer;
	struct profile *stacks; /* borrowed */
	struct classifier classifier;
	LIST(struct sighting) list;
	LIST(struct call) calls; /* of each, from the outermost */
	struct table sighting_of;

	LIST(struct haunt) haunts;
	struct table haunt_of, resting;
	bool has_new_haunt;
};

void sightings_free(struct sightings *sightings);

/* The key's stack is a number in the ledger, or 0. Valid until the next call. */
const struct sighting *sighting_of(struct sightings *sightings, const struct sum_key *key);

static inline const struct call *sighting_calls(const struct sightings *sightings,
						const struct sighting *sighting)
{
	return sightings->calls.at + sighting->first_call;
}

void sightings_count_wait(struct sightings *sightings, const struct sum_key *key, uint32_t tid,
			  uint64_t ns);
/* By the rules of a report, from the waits counted so far. */
void sightings_find_resting_places(struct sightings *sightings);
bool sighting_is_rest(const struct sightings *sightings, const struct sighting *sighting);
