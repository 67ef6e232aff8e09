/* From the bytes of a parked goroutine's stack to its frames. */
#pragma once

#include "collect/runtimes/go/layout.h"
#include "collect/tasks/stacks.h"

struct go_location;

/* One process's. It names each address at first sight, since the process may soon be gone. */
struct go_unwinder {
	const struct go_layout *layout;
	struct task_stacks *stacks;
	LIST(struct go_location) locations;
	struct hashmap location_of;
	struct path location_frames;
};

void go_unwinder_free(struct go_unwinder *unwinder);

struct go_stack_copy {
	uint64_t pc, link_register;
	const uint8_t *bytes; /* from the stack pointer up */
	size_t size;
};

struct go_stack {
	struct path frames; /* from the leaf. The last is [truncated] if the walk failed. */
	uint64_t socket;    /* the address of the one that it reads or writes, or 0 */
	/* Of the variables of its first function. They change when it takes up another request. */
	uint64_t task_hash;
};

/* Replaces the stack's contents. */
void go_unwind(struct go_unwinder *unwinder, const struct go_stack_copy *copy,
	       struct go_stack *stack);

/* The name of the function that a return address lies in, or 0. */
uint32_t go_caller_name(struct go_unwinder *unwinder, uint64_t address);
