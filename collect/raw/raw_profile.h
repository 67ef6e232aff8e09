/* All that a back end gathers while it records. Zeroed, it is empty. */
#pragma once

#include "collect/raw/aggregates.h"
#include "collect/raw/descriptors.h"
#include "collect/raw/endpoints.h"
#include "collect/raw/following.h"
#include "collect/raw/resources.h"
#include "collect/raw/slow_requests.h"
#include "collect/raw/wait_events.h"
#include "collect/runtimes/runtimes.h"
#include "collect/unwind/unwinder.h"

/* The mutex that a thread still waited for at the end. */
struct mutex_wait {
	uint32_t waiter, owner; /* indexes among the aggregates' threads */
	bool in_cycle;
};

/* The exact total of one part of a metric. */
struct metric_part_total {
	enum metric metric;
	unsigned part;
	struct state_total total;
};

struct listed_wait {
	struct open_wait wait;
	uint32_t stack; /* only where it has a head */
};

struct raw_profile {
	struct aggregates aggregates;
	struct unwinder unwinder;
	struct resources resources;
	struct interpreted_frames interpreted_frames;
	struct runtimes runtimes;
	LIST(struct mutex_wait) mutex_waits;
	LIST(struct metric_part_total) metric_totals;
	struct wait_events events;
	struct descriptors descriptors;
	struct raw_endpoints endpoints;
	struct raw_requests slow_requests;
	struct raw_following following;

	/* For the live view, which empties them. Their stacks are numbers in the aggregates, or 0.
	 */
	LIST(struct observation) observations;
	LIST(struct listed_wait) open_waits;

	/* Without BPF, a stack's kernel frame is no address but a number among these. */
	struct names wait_channels;
	bool without_bpf;
};

void raw_profile_free(struct raw_profile *raw);
/* Empties it for the next interval. What is known of code and processes stays. */
void raw_profile_start_over(struct raw_profile *raw, uint64_t start_ns);

/* Takes a stack that is whole. Returns its number in the aggregates. */
uint32_t raw_profile_add_stack(struct raw_profile *raw, struct stack_record *stack);
/* Finishes the stack of a thread from its own memory. The caller checks afterwards that it has not
 * run. */
void raw_profile_unwind_blocked(struct raw_profile *raw, struct stack_record *stack);
/* For one that has ended, or has a new program. */
void raw_profile_forget_process(struct raw_profile *raw, uint32_t pid);

/*
 * Takes the threads that were alive at the end, whose waits are still open. While those still
 * wait, it finds the owners of their mutexes, and any cycle among them.
 */
void raw_profile_close(struct raw_profile *raw, const struct thread_record *threads, size_t count,
		       uint64_t end_ns);
