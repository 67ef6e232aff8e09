/*
 * A test program's own account of its waits, by perf's task clock as well as by its CPU clock.
 *
 * In a virtual machine, the thread's CPU clock stands still while the hypervisor runs something
 * else, although the thread never left its CPU. Wall time minus that clock counts such stolen time
 * as waiting. The task clock runs from each switch in to the next switch out, and so includes it.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "clock.h"

static _Thread_local int task_clock = -1;

/* Each thread that uses TIMED_TWICE calls this first. Debian's kernels allow it only to root. */
static inline void open_task_clock(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_TASK_CLOCK,
					 .exclude_kernel = true };

	task_clock = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
	must(task_clock >= 0, "perf_event_open");
}

static inline int64_t read_task_clock(void)
{
	int64_t ns;

	must(read(task_clock, &ns, sizeof(ns)) == sizeof(ns), "the task clock");
	return ns;
}

struct accounts {
	struct account by_task_clock, by_cpu_clock;
};

#define TIMED_TWICE(accounts, statement)                                          \
	do {                                                                      \
		int64_t ns = -read_clock(CLOCK_MONOTONIC);                        \
		ns += read_task_clock();                                          \
		TIMED(&(accounts)->by_cpu_clock, statement);                      \
		ns -= read_task_clock();                                          \
		(accounts)->by_task_clock.ns += ns + read_clock(CLOCK_MONOTONIC); \
		(accounts)->by_task_clock.calls++;                                \
	} while (0)

static inline void print_accounts(const char *function, struct accounts *accounts)
{
	printf("by-cpu-clock %s %ld\n", function, (long)accounts->by_cpu_clock.ns);
	print_account(function, &accounts->by_task_clock);
}
