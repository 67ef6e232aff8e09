/* The runtimes in one session's processes. This drives the hooks of runtime.h. */
#pragma once

#include "collect/runtimes/interpreted.h"
#include "collect/runtimes/runtime.h"
#include "collect/tasks/sampler.h"

struct collect_options;
struct raw_profile;

/* What the kernel programs know just now. Each is NULL without those. */
struct live_traffic {
	const volatile uint32_t *request_marks;
	const volatile struct socket_note *sockets;
	const volatile struct endpoint_record *endpoints;
	const volatile struct window_control *windows; /* in a gap, the others are out of date */
};

struct runtimes {
	/* Set these two first. */
	const struct collect_options *options;
	struct raw_profile *raw;
	/* Optional. Gives the kernel programs a process's config. */
	void (*share_config)(void *share_context, uint32_t pid,
			     const struct runtime_config *config);
	void *share_context;
	struct live_traffic traffic;

	LIST(struct runtime_process *) processes;
	struct hashmap process_of; /* by pid: its number, or HOLDS_NONE */
	bool was_attached[RUNTIME_COUNT];
	size_t good_walks[RUNTIME_COUNT], failed_walks[RUNTIME_COUNT]; /* of distinct stacks */
	void *states[RUNTIME_COUNT];				       /* each runtime's own */
	struct task_sampler tasks;
	struct names notes;
};

void runtimes_free(struct runtimes *runtimes);

/* NULL if it holds no runtime. Looks at its files only the first time, but tries again to attach.
 */
struct runtime_process *runtimes_process(struct runtimes *runtimes, uint32_t pid);
/* The same, for a process that may have loaded a library since. */
struct runtime_process *runtimes_look_again(struct runtimes *runtimes, uint32_t pid);
void runtimes_forget_process(struct runtimes *runtimes, uint32_t pid);

/* Adds the interpreted frames of a thread that is blocked, before its native stack is unwound. */
void runtimes_read_frames(struct runtimes *runtimes, struct stack_record *stack);
void runtimes_take_code(struct runtimes *runtimes, const struct code_record *record);
/* Call for each whole stack. It may show a runtime that was loaded late. */
void runtimes_take_stack(struct runtimes *runtimes, struct stack_record *stack);

/* Returns when it is due again, or UINT64_MAX. */
uint64_t runtimes_tick(struct runtimes *runtimes, uint64_t now_ns);
void runtimes_finish(struct runtimes *runtimes, uint64_t end_ns);
/* Forgets what was sampled before a time. */
void runtimes_start_over(struct runtimes *runtimes, uint64_t start_ns);

/* A warning for the user: the cause, then the fix. Repeats are dropped. */
void runtimes_note(struct runtimes *runtimes, const char *format, ...) PRINTF(2);
