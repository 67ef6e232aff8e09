/*
 * Tasks that wait for each other are read at different moments, so one can seem to lack a waiter,
 * or the task that it waits for, and would have half a stack. A task that lacks what its kind often
 * has is therefore taken for torn, until it has stayed so for several passes.
 */
#pragma once

#include "collect/tasks/source.h"

/* Of one process. Zeroed at first. */
struct loose_ends {
	struct hashmap count_of_shape;
	struct hashmap passes_of_task; /* of those that were loose at the last pass */
	size_t passes;
};

void loose_ends_free(struct loose_ends *ends);

/* Marks such tasks as torn, unless the process stood still. Returns false while it has seen too
 * little to tell. */
bool loose_ends_drop(struct loose_ends *ends, struct task_list *list,
		     const struct task_stacks *stacks, bool is_still);
