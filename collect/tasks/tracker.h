/*
 * Follows one process's tasks from pass to pass. A task's time stays here until the task ends or
 * takes up other work, since only then is it known how long that lasted.
 */
#pragma once

#include "collect/tasks/samples.h"
#include "collect/tasks/sums.h"

struct tracked_task;

/* Set the first four, and zero the rest. */
struct task_tracker {
	struct task_sums *sums;
	uint32_t program, pid; /* the first is a frame */
	uint64_t start_ns;

	LIST(struct tracked_task) tasks;
	struct hashmap number_of_key;
	uint64_t passes, last_pass_ns;
	uint32_t last_number;
};

struct task_pass {
	uint64_t at_ns;
	uint64_t ns;   /* that it stands for */
	bool is_quiet; /* the process had no request open */
};

void task_tracker_add(struct task_tracker *tracker, const struct task_samples *samples,
		      struct task_pass pass);
/* Gives more time to the tasks of the last pass: of quiet time, only to those seen in such. */
void task_tracker_extend(struct task_tracker *tracker, struct task_pass pass);
/* Adds what is left to the sums, and frees the rest. */
void task_tracker_finish(struct task_tracker *tracker, uint64_t end_ns);
