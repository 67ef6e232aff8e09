/*
 * The books of a recording. Sums per stack may be sampled or lost; each thread's totals are exact.
 * Settling scales the first to the second, and shows any time that is left over.
 */
#pragma once

#include "bpf/shared.h"
#include "core/names.h"
#include "core/stats.h"

/* A stack before it has names. Frames run from the leaf. */
struct raw_stack {
	char comm[COMM_SIZE];
	uint16_t kernel_count, user_count;
	uint8_t end, futex_use;
	uint8_t padding[2];
	uint64_t frames[]; /* kernel addresses, then location numbers */
};

struct tally {
	struct sum_key key; /* its stack is a number among the ledger's stacks */
	struct sum sum;
};

/* A zeroed ledger is empty. */
struct ledger {
	struct names stacks; /* each a struct raw_stack */
	struct table stack_of_id;
	LIST(struct tally) tallies;
	struct table tally_of;
	LIST(struct thread_record) threads;
};

void ledger_free(struct ledger *ledger);

/* Returns the stack's number. */
uint32_t ledger_add_stack(struct ledger *ledger, const struct stack_record *stack);
void ledger_bind_stack(struct ledger *ledger, uint64_t id, uint32_t number);
const struct raw_stack *ledger_stack(const struct ledger *ledger, uint32_t number);

/* A sum_fn, for a ledger. A sum whose stack never arrived is left out, and so settles as lost. */
void ledger_add_sum(void *context, const struct sum_key *key, const struct sum *sum);
void ledger_add_thread(struct ledger *ledger, const struct thread_record *thread);

enum entry_kind {
	ENTRY_STACK,
	ENTRY_LOST,
	ENTRY_NOT_SAMPLED,
};

struct ledger_entry {
	enum entry_kind kind;
	uint32_t stack;
	const struct thread_record *thread; /* NULL if its totals were lost */
	enum thread_state state;
	uint64_t ns, count, longest_ns, run_queue_ns;
	uint64_t mean_ns; /* 0 where the waits may be of any length */
	bool estimated;
};

struct ledger_entries {
	struct ledger_entry *at;
	size_t count, capacity;
};

/* Without per_thread, threads of one name share their samples, as they share a root frame. */
void ledger_settle(const struct ledger *ledger, bool per_thread,
		   struct ledger_entries *entries_ret);
