/* From a future's type and its bytes to the async functions in it, and what they wait for. */
#pragma once

#include "collect/runtimes/rust/types.h"
#include "collect/tasks/checks.h"

struct rust_value {
	uint64_t type, address;
};

/* Set the first four, and zero the rest. */
struct future_reader {
	struct rust_types *types;
	struct page_cache *cache;
	struct task_stacks *stacks;
	uint64_t bias;

	/* Set these for each pass. */
	struct task_checks *checks;
	const struct hashmap *number_of_task; /* by the address of each that is alive */

	struct hashmap frame_of_variant, type_of_table;
	size_t steps; /* within one task */
};

void future_reader_free(struct future_reader *reader);

/* A member, or a member of that one, by names with dots between. Zeroed if there is none. */
struct rust_value rust_value_at(struct rust_types *types, struct rust_value value,
				const char *names);

/* The id of the task at an address, which has this number. */
static inline uint64_t tokio_task_id(uint64_t address, uint32_t number)
{
	return hash_mix(hash_mix(0, address), number);
}

/* Adds the task, and one for each async function in it. Adds nothing if none has started. */
void read_future(struct future_reader *reader, struct task task, struct rust_value future);
