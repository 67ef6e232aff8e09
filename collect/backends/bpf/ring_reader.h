/* Takes in what the kernel programs send, finishes their stacks, and keeps the raw profile. */
#pragma once

#include "collect/backends/bpf/programs.h"

struct young_process {
	uint32_t pid;
	uint64_t due_ns;
	unsigned looks;
};

struct ring_reader {
	struct programs *programs;
	struct ring_buffer *ring;
	struct stack_memory *memories; /* one for each scratch slot */
	struct raw_profile *raw;
	LIST(struct young_process) young; /* in order of when they are due */
	uint64_t captures_at_drain;
	uint64_t yield_ns; /* when a long drain must give the caller a turn */
};

/* The intake must stay where it is, and be freed before the programs. */
bool ring_reader_init(struct ring_reader *ring_reader, struct programs *programs,
		      struct raw_profile *raw, struct error *error);
void ring_reader_free(struct ring_reader *ring_reader);

/* Returns whether the ring is empty, rather than time up. */
bool ring_reader_drain_ring(struct ring_reader *ring_reader, uint64_t until_ns);
/* Does nothing while the maps have plenty of room. */
void ring_reader_drain_sums(struct ring_reader *ring_reader);

/* Finds the stacks of the threads that are waiting now, and whose waits have none. */
bool ring_reader_snapshot(struct ring_reader *ring_reader, struct some_threads threads,
			  struct error *error);

/* Replaces the raw profile' list of open waits. */
bool ring_reader_list_open_waits(struct ring_reader *ring_reader, struct error *error);

/* Takes in all that belongs to the interval which ends at this time. The programs go on. */
bool ring_reader_cut(struct ring_reader *ring_reader, uint64_t end_ns, struct error *error);

/* Closes the open waits, detaches the programs, and takes in all that is left. */
bool ring_reader_finish(struct ring_reader *ring_reader, struct error *error);
