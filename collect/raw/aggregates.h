/*
 * The books of a recording. Sums per stack may be sampled or lost; each thread's totals are exact.
 * Settling scales the first to the second, and shows any time that is left over.
 */
#pragma once

#include "bpf/shared/records.h"
#include "core/profile/stats.h"
#include "core/util/names.h"

/* A stack before it has names. Frames run from the leaf. */
struct raw_stack {
	char comm[COMM_SIZE];
	uint16_t kernel_count, user_count;
	uint8_t end, futex_use;
	uint8_t script_count;
	bool is_python;
	uint64_t frames[]; /* kernel addresses, location numbers, then script ids */
};

/* In place of a stack's number. */
#define WAKER_NOT_SAMPLED UINT32_MAX
#define WAKER_LOST (UINT32_MAX - 1)
/* Marks an owner that is a stack's number rather than a thread's id. */
#define OWNER_STACK (1ULL << 32)

struct tally {
	struct sum_key key; /* its stacks are numbers among the ledger's */
	struct sum sum;
};

struct tallies {
	struct tally *at;
	size_t count, capacity;
};

/* A zeroed ledger is empty. */
struct ledger {
	struct names stacks; /* each a struct raw_stack */
	struct table stack_of_id;
	LIST(uint64_t) spent_tickets[2];
	struct tallies tallies;
	struct tallies measured; /* those of the other metrics */
	struct table tally_of;
	LIST(struct thread_record) threads;
};

void ledger_free(struct ledger *ledger);

/* Returns the stack's number. */
uint32_t ledger_add_stack(struct ledger *ledger, const struct stack_record *stack);
void ledger_bind_stack(struct ledger *ledger, uint64_t id, uint32_t number);
const struct raw_stack *ledger_stack(const struct ledger *ledger, uint32_t number);

/* Turns the key's stack ids into numbers. Fails if its own stack never arrived. */
bool ledger_resolve(const struct ledger *ledger, struct sum_key *key);
/* Forgets the tickets summed before the last call. Other sums may name them for a while. */
void ledger_retire_tickets(struct ledger *ledger);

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
	struct sum_key key;		    /* only its state, unless it is ENTRY_STACK */
	const struct thread_record *thread; /* NULL if its totals were lost */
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
