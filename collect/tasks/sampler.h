/* Samples the tasks of all processes in a recording, within one budget. */
#pragma once

#include "collect/tasks/sums.h"

struct build_input;
struct profile;
struct runtime_process;
struct runtimes;
struct sampled_tasks;

/* Zeroed at first. */
struct task_sampler {
	struct task_sums *sums; /* NULL until some process may have tasks */
	LIST(struct sampled_tasks *) sampled;
	LIST(struct task_noun {
		uint32_t pid;
		const char *noun;
		bool had_tasks;
	})
	nouns; /* of the processes that were read */
	uint64_t next_look_ns, rest_until_ns, allowance_used_ns;
	bool has_finished;
};

void task_sampler_free(struct task_sampler *sampler);

/* The sampler is that of the runtimes. */
void task_sampler_attach(struct runtimes *runtimes, struct runtime_process *process);
void task_sampler_detach(struct runtimes *runtimes, const struct runtime_process *process);
/* Returns when it is due again, or UINT64_MAX. */
uint64_t task_sampler_tick(struct runtimes *runtimes, uint64_t now_ns);
void task_sampler_finish(struct runtimes *runtimes, uint64_t end_ns);
void task_sampler_start_over(struct task_sampler *sampler, uint64_t start_ns);
