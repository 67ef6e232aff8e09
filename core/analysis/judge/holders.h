/* Finds the waits of the threads that ended other waits, and makes stalls of them. */
#pragma once

#include "core/analysis/select/waits.h"

enum {
	MAX_CHAIN = 3,
};

/* A site is a stack without its thread's name, so the threads of a pool share theirs. */
struct holder_index {
	enum side_index side;
	uint64_t duration_ns;
	uint64_t *sites; /* of each node */
	struct hashmap node_of_key;
	struct hashmap first_wait_of_site; /* counting from 1 */
	uint32_t *next_waits;		   /* of each wait, at the same site */
};

void holder_index_build(struct holder_index *index_ret, const struct waits *waits,
			enum side_index side);
void holder_index_free(struct holder_index *index);

static inline uint64_t holder_index_site(const struct holder_index *index, uint32_t node)
{
	return index->sites[node];
}

/* 0 unless the cause is a holder whose own wait is known. */
uint32_t node_of_holder(const struct holder_index *index, const struct cause *cause);
/* The waits at a node's site. Each returns NULL at the end. */
struct classified_stack *first_at_site(const struct holder_index *index, const struct waits *waits,
				       uint32_t node);
struct classified_stack *next_at_site(const struct holder_index *index, const struct waits *waits,
				      const struct classified_stack *wait);

/* Whoever a stall waits for is waited for too, so that thread's own wait is a stall. */
void holders_pass_demand_on(const struct holder_index *index, struct waits *waits);
