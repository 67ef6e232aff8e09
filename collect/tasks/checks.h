/*
 * A task can move on while it is read, and its pages are copied at different moments. So a source
 * names a word that changes when the task runs, and that is read once more afterwards.
 */
#pragma once

#include "collect/tasks/source.h"

/* Set the first two. */
struct task_checks {
	const struct remote_memory *memory;
	struct task_list *list;
	size_t count;
	struct remote_range words[MAX_REMOTE_RANGES];
	uint64_t values[MAX_REMOTE_RANGES];
	size_t tasks[MAX_REMOTE_RANGES];
};

/* The last task in the list is torn unless the word at this address still has this value. */
void task_checks_add(struct task_checks *checks, uint64_t address, uint64_t value);
/* Call it at the end of a pass, for the last few. */
void task_checks_run(struct task_checks *checks);
