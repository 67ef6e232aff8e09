/* The time that tasks were seen to wait, summed by where they waited. */
#pragma once

#include "collect/tasks/stacks.h"

/* The names are among those of the stacks, and may be 0. */
struct task_site {
	uint32_t program; /* a frame */
	uint32_t stack, creator, peer, evidence, pid;
};

/* What lasted for nine tenths of the recording, and had not ended by its end. */
enum lasting {
	LASTING_NOTHING,
	LASTING_WORK, /* the task woke, but stayed with one request, as for a stream */
	LASTING_WAIT,
	LASTING_COUNT,
};

struct task_holder {
	uint32_t frame;
	uint32_t site; /* where it waited, or 0 */
	bool is_running;
};

struct holder_sum {
	struct task_holder holder;
	uint64_t ns;
};

struct task_sum {
	uint64_t ns;
	LIST(uint32_t) numbers; /* of the tasks, unordered */
};

struct site_sums {
	struct task_site site;
	struct task_sum by_lasting[LASTING_COUNT];
	LIST(struct holder_sum) holders;
};

struct task_sums {
	struct task_stacks stacks;
	LIST(struct site_sums) sites;
	struct hashmap site_of, known_numbers;
	uint64_t torn_ns;
	uint64_t pass_interval_ns; /* the mean, in the process that was read least often */
};

void task_sums_init(struct task_sums *sums);
void task_sums_free(struct task_sums *sums);
/* The stacks stay, since the sources know them by their numbers. */
void task_sums_empty(struct task_sums *sums);

/* Finds or adds. Sites are numbered from 1. */
uint32_t task_sums_site(struct task_sums *sums, const struct task_site *site);
void task_sums_add(struct task_sums *sums, uint32_t site, enum lasting lasting, uint32_t number,
		   uint64_t ns);
void task_sums_add_holder(struct task_sums *sums, uint32_t site, struct task_holder holder,
			  uint64_t ns);
