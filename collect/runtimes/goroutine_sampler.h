/* Samples the goroutines of all Go processes in a recording. These are hooks of runtime.h. */
#pragma once

#include "collect/runtimes/runtimes.h"

bool goroutine_sampler_attach(struct runtimes *runtimes, struct runtime_process *process);
void goroutine_sampler_detach(struct runtimes *runtimes, struct runtime_process *process);
uint64_t goroutine_sampler_tick(struct runtimes *runtimes, uint64_t now_ns);
void goroutine_sampler_finish(struct runtimes *runtimes, uint64_t end_ns);
bool goroutine_sampler_add_results(struct runtimes *runtimes, const struct build_input *input,
				   struct profile *profile, struct error *error);
void goroutine_sampler_free(void *state);
