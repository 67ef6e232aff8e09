/*
 * Finding stalls in one thread's observations. A call that is on the stack in each of them, with
 * the same frame hash and no rest in between, has not returned. It is a stall once it spans the
 * threshold. The innermost such call claims the time, and the calls around it start to count anew.
 */
#pragma once

#include "collect/live/live_stacks.h"

/* A stall that was found, and where in the program it is. */
struct found_stall {
	uint64_t end_ns, ns;
	uint32_t node;
	uint32_t location; /* counting from 1; 0 without code of the program's own */
	uint32_t cpu;
	enum reason reason;
};

struct found_stalls {
	struct found_stall *at;
	size_t count, capacity;
};

struct level;

/* A zeroed run has seen nothing. */
struct stall_detector {
	LIST(struct level) levels;
	struct path resting_calls; /* the functions on the way to its idle wait */
	uint64_t last_ns;
	uint32_t rests;
};

struct judging {
	struct live_stacks *live_stacks;
	uint64_t threshold_ns;
	struct found_stalls *found;
};

void stall_detector_free(struct stall_detector *detector);
void stall_detector_observe(struct stall_detector *detector, const struct observation *observation,
			    const struct judging *judging);

/* Ends the run if nothing more can join it by now. Otherwise it tells of a stall that goes on, if
 * any. */
bool stall_detector_check(struct stall_detector *detector, uint64_t now_ns,
			  const struct judging *judging, struct found_stall *open_ret);

/* A stall of one wait. */
struct found_stall stall_of_wait(const struct live_stacks *live_stacks,
				 const struct live_stack *live_stack, uint64_t end_ns, uint64_t ns);
