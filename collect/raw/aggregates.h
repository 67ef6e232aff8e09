/*
 * The sums of a recording. Sums per stack may be sampled or lost; each thread's totals are exact.
 * Rescaling fits the first to the second, and shows any time that is left over.
 */
#pragma once

#include "bpf/shared/records.h"
#include "core/profile/stats.h"
#include "core/util/names.h"

/* A stack before it has names. Frames run from the leaf. */
struct raw_stack {
	char comm[COMM_SIZE];
	uint16_t kernel_count, user_count, interpreted_count;
	uint8_t end, futex_use;
	uint8_t interpreter; /* as in a stack's head */
	uint64_t frames[];   /* kernel addresses, location numbers, then interpreted frames' ids */
};

/* In place of a stack's number. */
#define WAKER_NOT_SAMPLED UINT32_MAX
#define WAKER_LOST (UINT32_MAX - 1)
/* Marks an owner that is a stack's number rather than a thread's id. */
#define OWNER_STACK (1ULL << 32)

struct stack_sum {
	struct sum_key key; /* its stacks are numbers among the aggregates' */
	struct sum sum;
};

struct stack_sums {
	struct stack_sum *at;
	size_t count, capacity;
};

/* What came to light only after a stack's waits had been summed. */
struct later_evidence {
	uint64_t held_up_requests_ns, in_streams_ns;
};

struct thread_records {
	struct thread_record *at;
	size_t count, capacity;
};

/* What one interval leaves to the next: see bpf/intervals.h. */
struct carried_over {
	struct thread_records going_on; /* with their totals since they were first traced */
	struct hashmap going_on_of_serial;
	/* These came before the cut was done, and belong after it. */
	struct thread_records early_threads;
	struct stack_sums early_sums;
};

/* Zeroed aggregates are empty. */
struct aggregates {
	struct names stacks; /* each a struct raw_stack */
	struct hashmap stack_of_id;
	LIST(uint64_t) spent_pending_ids[2];
	struct stack_sums stack_sums;
	struct stack_sums measured; /* those of the other metrics */
	struct stack_sums by_latency, on_cpu, senders, of_sessions;
	struct hashmap stack_sum_of;
	LIST(struct later_evidence) later_evidence; /* by the number of the stack */
	struct thread_records threads;

	uint8_t next_interval; /* 0 until this one is being cut */
	struct carried_over for_next;
	struct aggregates
		*earlier; /* of the interval before, or NULL; only its stacks and the above */
};

void aggregates_free(struct aggregates *aggregates);
/* Empties them for the next interval. */
void aggregates_start_over(struct aggregates *aggregates);

/* Returns the stack's number. */
uint32_t aggregates_add_stack(struct aggregates *aggregates, const struct stack_record *stack);
void aggregates_bind_stack(struct aggregates *aggregates, uint64_t id, uint32_t number);
const struct raw_stack *aggregates_stack(const struct aggregates *aggregates, uint32_t number);

/* 0 if it never arrived. */
uint32_t aggregates_stack_of_id(struct aggregates *aggregates, uint64_t id);
/* Turns the key's stack ids into numbers. Fails if its own stack never arrived. */
bool aggregates_resolve(struct aggregates *aggregates, struct sum_key *key);
/* Forgets the pending ids summed before the last call. Other sums may name them for a while. */
void aggregates_retire_pending_ids(struct aggregates *aggregates);

/* A sum_fn, for aggregates. A sum whose stack never arrived is left out, and so shows as lost. */
void aggregates_add_sum(void *context, const struct sum_key *key, const struct sum *sum);
void aggregates_add_thread(struct aggregates *aggregates, const struct thread_record *thread);

enum entry_kind {
	ENTRY_STACK,
	ENTRY_LOST,
	ENTRY_NOT_SAMPLED,
};

struct rescaled_entry {
	enum entry_kind kind;
	struct sum_key key;		    /* only its state, unless it is ENTRY_STACK */
	const struct thread_record *thread; /* NULL if its totals were lost */
	uint64_t ns, count, longest_ns, run_queue_ns;
	uint64_t mean_ns; /* 0 where the waits may be of any length */
	bool estimated;
};

struct rescaled_entries {
	struct rescaled_entry *at;
	size_t count, capacity;
};

/* Without per_thread, threads of one name share their samples, as they share a root frame. */
void aggregates_rescale(const struct aggregates *aggregates, bool per_thread,
			struct rescaled_entries *entries_ret);
