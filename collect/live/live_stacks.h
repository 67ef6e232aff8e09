/* Where a thread was seen: its stack with names, and whether that is a place of rest. */
#pragma once

#include "collect/build/stack_symbolizer.h"
#include "core/analysis/judge/judge.h"

/* One call on a stack. With inlined functions, it has several names. */
struct call {
	uint32_t function; /* its outermost name */
	uint32_t node;	   /* the stack up to and with it */
	uint32_t location;
	bool is_own;  /* the program's code, not a library's */
	bool is_task; /* a runtime's frame, into which the program's code may be inlined */
};

struct live_stack {
	uint32_t node;
	enum reason reason;
	enum loop loop;
	bool in_blocking_pool;
	bool parks; /* in a loop's poll, or where a runtime keeps spare workers */
	struct judgement judgement;
	uint32_t first_call, depth;
};

/* The waits of one stack, from which the idle waits are worked out. */
struct wait_site {
	struct stack_detail detail; /* its weight is in nanoseconds */
	bool is_known_idle;
};

struct live_stacks {
	struct stack_symbolizer *stack_symbolizer;
	struct profile *stacks; /* borrowed */
	struct classifier classifier;
	LIST(struct live_stack) list;
	LIST(struct call) calls; /* of each, from the outermost */
	struct hashmap live_stack_of;

	LIST(struct wait_site) wait_sites;
	struct hashmap wait_site_of, resting;
	bool has_new_wait_site;
};

void live_stacks_free(struct live_stacks *live_stacks);

/* The key's stack is a number in the aggregates, or 0. Valid until the next call. */
const struct live_stack *live_stack_of(struct live_stacks *live_stacks, const struct sum_key *key);

static inline const struct call *live_stack_calls(const struct live_stacks *live_stacks,
						  const struct live_stack *live_stack)
{
	return live_stacks->calls.at + live_stack->first_call;
}

void live_stacks_count_wait(struct live_stacks *live_stacks, const struct sum_key *key,
			    uint32_t tid, uint64_t ns);
/* By the shape of the waits counted so far, for those that nothing else decides. */
void live_stacks_find_idle_waits(struct live_stacks *live_stacks);
bool live_stack_is_rest(const struct live_stacks *live_stacks, const struct live_stack *live_stack);
