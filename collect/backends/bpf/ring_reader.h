/* Takes in what the kernel programs send, finishes their stacks, and keeps the books. */
#pragma once

#include "collect/backends/bpf/programs.h"

struct young_process {
	uint32_t pid;
	uint64_t due_ns;
};

struct intake {
	struct programs *programs;
	struct ring_buffer *ring;
	struct stack_memory *memories; /* one for each scratch slot */
	struct books *books;
	LIST(struct young_process) young; /* in order of when they are due */
	uint64_t captures_at_drain;
	uint64_t yield_ns; /* when a long drain must give the caller a turn */
};

/* The intake must stay where it is, and be freed before the programs. */
bool intake_init(struct intake *intake, struct programs *programs, struct books *books,
		 struct error *error);
void intake_free(struct intake *intake);

/* Returns whether the ring is empty, rather than time up. */
bool intake_drain_ring(struct intake *intake, uint64_t until_ns);
/* Does nothing while the maps have plenty of room. */
void intake_drain_sums(struct intake *intake);

/* Finds the stacks of the threads that are waiting now, and whose waits have none. */
bool intake_snapshot(struct intake *intake, struct error *error);

/* Replaces the books' list of open waits. */
bool intake_glance(struct intake *intake, struct error *error);

/* Closes the open waits, detaches the programs, and takes in all that is left. */
bool intake_finish(struct intake *intake, struct error *error);
