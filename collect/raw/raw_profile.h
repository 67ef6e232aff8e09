/* All that a back end gathers while it records. Zeroed books are empty. */
#pragma once

#include "collect/raw/aggregates.h"
#include "collect/raw/resources.h"
#include "collect/raw/wait_events.h"
#include "collect/runtimes/interpreted.h"
#include "collect/unwind/unwinder.h"

/* The mutex that a thread still waited for at the end. */
struct hold_up {
	uint32_t waiter, owner; /* indexes among the ledger's threads */
	bool in_cycle;
};

/* The exact total of one part of a meter. */
struct gauge_total {
	enum meter meter;
	unsigned part;
	struct state_total total;
};

struct glimpsed_wait {
	struct open_wait wait;
	uint32_t stack; /* only where it has a head */
};

struct books {
	struct ledger ledger;
	struct unwinder unwinder;
	struct subjects subjects;
	struct scripts scripts;
	LIST(struct hold_up) hold_ups;
	LIST(struct gauge_total) gauges;
	struct single_waits singles;

	/* For the live view, which empties them. Their stacks are numbers in the ledger, or 0. */
	LIST(struct observation) observations;
	LIST(struct glimpsed_wait) open_waits;

	/* Without BPF, a stack's kernel frame is no address but a number among these. */
	struct names wait_channels;
	bool without_bpf;
};

void books_free(struct books *books);

/* Takes a stack that is whole. Returns its number in the ledger. */
uint32_t books_add_stack(struct books *books, struct stack_record *stack);
/* Finishes the stack of a thread from its own memory. The caller checks afterwards that it has not
 * run. */
void books_unwind_blocked(struct books *books, struct stack_record *stack);
/* For one that has ended, or has a new program. */
void books_forget_process(struct books *books, uint32_t pid);

/*
 * Takes the threads that were alive at the end, whose waits are still open. While those still
 * wait, it finds the owners of their mutexes, and any cycle among them.
 */
void books_close(struct books *books, const struct thread_record *threads, size_t count,
		 uint64_t end_ns);
