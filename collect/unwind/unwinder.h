/* Finishes the stacks that the kernel could not, and gives it the rules that they needed. */
#pragma once

#include "collect/unwind/code_map.h"
#include "collect/unwind/stack_memory.h"

struct unwinder {
	struct code_map code;
	/* Optional. Called for each rule that is used and that the kernel can follow. */
	void (*cache_rule)(void *cache_context, const struct code_key *key,
			   const struct rule *rule);
	void *cache_context;
	bool takes_frame_hashes;
};

/* Adds the remaining frames to an unfinished stack, and sets how it ends. */
void unwinder_finish(struct unwinder *unwinder, struct stack_record *stack,
		     struct stack_memory *memory);
