/* From a wait to the thread that ended it, and on to what that thread waited for. */
#pragma once

#include "core/analysis/classify.h"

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

/* Whoever a stall waits for is waited for too, so that thread's own wait is a stall. */
void holders_pass_demand_on(const struct holder_index *index, struct waits *waits);

/* A thread that ended most of the waits before it in a chain. */
struct chain_link {
	uint32_t thread;    /* a name */
	bool is_explained;  /* else nothing below is known */
	enum reason reason; /* REASON_RUNNING if it did not wait */
	uint32_t evidence;
	bool resource_is_peer;
	uint32_t function, callee, resource; /* names, each 0 where there is none */
	const char *words;		     /* a rule's, or NULL */
	uint32_t node;			     /* 0 if it did not wait */
	double share;			     /* of the time of the waits before it */
};

struct chain {
	struct chain_link links[MAX_CHAIN];
	size_t count;
};

/* The causes are those of waits that took `ns`, in a function and for a reason. */
struct chain_start {
	const struct causes *causes;
	uint64_t ns;
	uint32_t thread, function;
	enum reason reason;
	bool is_loop;
};

struct chain holders_follow(const struct holder_index *index, const struct waits *waits,
			    struct classifier *classifier, struct chain_start start);
