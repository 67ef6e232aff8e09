/* Measures what the kernel programs cost, and how busy the machine is. */
#pragma once

#include "collect/backends/bpf/programs.h"
#include "collect/backends/bpf/windows/budget.h"

struct meter {
	double bare_call_ns; /* of a system call that passes a hook, before that was attached */
	double entry_ns;     /* what reaching a program costs, which that cannot time by itself */
	double timed_calls, timed_ns; /* the recent ones weigh most */
	struct counters counters;     /* at the last reading */
	uint64_t read_ns;
	uint64_t hooks_ns; /* so far */

	uint64_t busy_ns, busy_read_ns;
	double busy_cpus;
};

/* One before the programs are loaded, and the other after. */
void meter_init(struct meter *meter_ret);
void meter_calibrate(struct meter *meter, const struct programs *programs);

/* Returns what was spent since the last reading. */
struct spending meter_read(struct meter *meter, const struct programs *programs);
