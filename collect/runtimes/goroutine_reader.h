/* Samples the goroutines of one running process, by reading its memory. */
#pragma once

#include "collect/runtimes/goroutine_sums.h"

struct goroutine;

struct goroutine_reader {
	const struct go_layout *layout;
	struct goroutine_sums *sums;
	bool shows_addresses; /* of peers */
	uint32_t pid;

	struct go_unwinder unwinder;
	uint32_t root; /* the node of the program's name */
	uint32_t wait_reasons[UINT8_MAX + 1];
	LIST(struct goroutine) goroutines;
	size_t next; /* 0 between passes */
	uint64_t start_ns, listed_ns;
	uint64_t passes;

	LIST(uint8_t) records, stack_bytes;
	struct go_stack stack;
};

/* The layout and the sums must outlive it. The first pass stands for the time since `start_ns`. */
void goroutine_reader_init(struct goroutine_reader *reader, const struct go_layout *layout,
			   struct goroutine_sums *sums, const char *program, uint64_t start_ns);
void goroutine_reader_free(struct goroutine_reader *reader);

/* Visits the next few hundred goroutines. Fails if the memory can no longer be read. */
bool goroutine_reader_step(struct goroutine_reader *reader, uint64_t now_ns);

/* Adds the waits that are still going on to the sums, as lasting until then. Call it once. */
void goroutine_reader_finish(struct goroutine_reader *reader, uint64_t end_ns);
