/* Attaching and detaching the hooks that the whole machine passes, and what goes with a gap. */
#pragma once

#include "collect/backends/bpf/programs.h"

struct bpf_program;

/* One of the type `syscall`, if it is loaded. */
void run_program(const struct bpf_program *program);

/* All but a kprobe, whose removal takes far longer than a window. */
void hooks_detach(struct programs *programs);
bool hooks_attach(struct programs *programs, struct error *error);

/* The kernel's side of each is in bpf/polled_threads.h and bpf/polled_connections.h. */
volatile struct poll_results *hooks_poll_results(struct programs *programs);
void hooks_poll_connections(struct programs *programs);
bool hooks_poll_threads(struct programs *programs, struct error *error);
void hooks_count_open_samples(struct programs *programs);
void hooks_choose_polled_connections(struct programs *programs);

/* Shares of a CPU, for each of the samplers: see bpf/sampling.h. */
void hooks_limit_stacks(struct programs *programs, double of_waits, double of_running);
/* Of the two samplers of waits. */
void hooks_save_sampler_debts(const struct programs *programs, int64_t debts_ns_ret[2]);
void hooks_restore_sampler_debts(struct programs *programs, const int64_t debts_ns[2]);

bool hooks_read_samples(const struct programs *programs, uint32_t endpoint,
			struct endpoint_totals *totals_ret);
