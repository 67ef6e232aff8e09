/*
 * From a list of tasks to the places where their time goes. A request can be spread over many
 * tasks, and must count once. So a task that waits for others shares its time out among them:
 *
 *     page → gather ┬ load_user → read      page;gather;load_user;read   1/2
 *                   └ load_cart → acquire   page;gather;load_cart;acquire   1/2
 */
#pragma once

#include "collect/tasks/source.h"

struct task_sample {
	const struct task *first, *last;  /* that nobody waits for, and that waits for no other */
	uint32_t stack;			  /* from the one to the other */
	uint32_t evidence;		  /* of all of them */
	float share;			  /* of the first one's time */
	uint32_t holder_frame;		  /* 0 unless the holder of what it waits for is known */
	const struct task_sample *holder; /* NULL unless that is a task in the list */
};

struct task_samples {
	struct task_sample *at;
	size_t count, capacity;
};

/* Replaces the samples, which point into the list. */
void task_samples_make(struct task_samples *samples, struct task_list *list,
		       struct task_stacks *stacks);
