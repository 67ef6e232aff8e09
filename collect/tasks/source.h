/*
 * A task is work that can be suspended without holding a thread. A source lists one kind of task
 * in one process, by reading its memory, and states facts alone. When to list, how much time a
 * task gets, and whether anybody waits for it are decided elsewhere.
 */
#pragma once

#include "collect/tasks/memory.h"
#include "collect/tasks/stacks.h"

struct runtime_process;

enum task_state {
	TASK_SUSPENDED,
	TASK_RUNNING, /* it has a thread, which has its time */
	TASK_TORN,    /* it changed while it was read */
};

struct task {
	uint64_t id;	   /* the same for its whole life */
	uint64_t work;	   /* changes when it takes up another request, or 0 if that is not known */
	uint64_t wait;	   /* the same, when it has run */
	uint32_t number;   /* the one that its runtime shows, or 0 */
	uint32_t stack;	   /* from its first function to a label of its wait */
	uint32_t creator;  /* a name: the function that started it; or 0 */
	uint32_t peer;	   /* a name, or 0 */
	uint32_t evidence; /* of enum evidence */
	/* Descriptors plus 1, or 0. They give the last two. */
	uint32_t awaited_socket, own_socket; /* the second is one that its first function has */
	enum task_state state;
	bool is_wait_unknown; /* its label says only that it waits */
};

/* One task waits for another to end. Its stack then has no label, and leads on to the other's. */
struct task_link {
	uint64_t waiter, awaited;
};

/* A task waits for, or holds, a lock or a place in a pool. */
struct task_claim {
	uint64_t task, object;
	uint32_t frame; /* of a holder: what to call it */
};

struct task_claims {
	struct task_claim *at;
	size_t count, capacity;
};

struct task_list {
	LIST(struct task) tasks;
	LIST(struct task_link) links;
	struct task_claims wanted, held;
	size_t passes_to_find_all; /* of a source that searches a part of the heap in each */
	bool may_lack_links; /* a link is found from the awaited task, which a search can miss */
};

void task_list_free(struct task_list *list);
void task_list_clear(struct task_list *list);

/* What a source gets. Only the last two are its to set. */
struct task_process {
	const struct remote_memory *memory;
	struct runtime_process *runtime;
	struct task_stacks *stacks;
	bool shows_addresses; /* of peers */
	/* The address of a symbol that the runtime's file exports, or 0. */
	uint64_t (*find_export)(const struct task_process *process, const char *name);

	void *state;
	char *complaint; /* why its tasks cannot be read, and the fix if there is one */
};

void task_process_complain(struct task_process *process, const char *format, ...) PRINTF(2);

enum opening {
	OPENED,
	OPENING_TOO_EARLY, /* or it has no such tasks, so far */
	OPENING_REFUSED,
};

enum listing {
	LISTING_DONE,
	LISTING_GOES_ON, /* call again, with the same list */
	LISTING_DROPPED, /* the memory changed too much meanwhile */
	LISTING_REFUSED, /* for good */
};

struct task_source {
	const char *noun;   /* for one of them, in reports. An s makes the plural */
	size_t state_bytes; /* zeroed before the first `open` */
	/* May be called again after OPENING_TOO_EARLY. */
	enum opening (*open)(struct task_process *process);
	/* Adds to a list that begins empty. A call should take no more than some milliseconds. */
	enum listing (*list)(struct task_process *process, struct task_list *list);
	/* Frees what the state holds, whatever `open` returned. */
	void (*close)(void *state);
};
