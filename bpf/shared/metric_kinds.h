/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The measures beside off-CPU time. A metric sums one of them, in a few parts. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum metric {
	METRIC_NONE,
	/* Pairs: an amount, then the number of events that made it up. */
	METRIC_FUTEX_TIME,
	METRIC_FUTEX_CALLS,
	METRIC_SYNC_TIME,
	METRIC_SYNC_CALLS,
	METRIC_SYSCALL_TIME,
	METRIC_SYSCALL_CALLS,
	METRIC_READ_BYTES,
	METRIC_READ_CALLS,
	METRIC_WRITE_BYTES,
	METRIC_WRITE_CALLS,
	METRIC_RECLAIM_TIME,
	METRIC_RECLAIMS,

	METRIC_BLOCK_BYTES,
	METRIC_BLOCK_TIME,
	METRIC_SWITCHES,
	METRIC_MAJOR_FAULTS,
	METRIC_MINOR_FAULTS,
	METRIC_FAULT_TIME,
	FIRST_NAMED_METRIC, /* from here on, each is named after its event */
	MAX_EVENT_METRICS = 128,
};

enum {
	MAX_PARTS = 8,
	MAX_SYSCALLS = 512,
	MAX_PAIRS = 16,
	MAX_METRIC_TOTALS = MAX_EVENT_METRICS * MAX_PARTS + MAX_SYSCALLS * 2,
	/* An event can come while a task on its CPU is preempted, or interrupted, in another. */
	EVENT_SLOTS_PER_CPU = 3,
};

/* Newer than some systems' headers, and the same on every architecture. */
enum {
	SYSCALL_FUTEX_WAITV = 449,
	SYSCALL_FUTEX_WAKE = 454,
	SYSCALL_FUTEX_WAIT = 455,
	SYSCALL_FUTEX_REQUEUE = 456,
};

enum futex_part {
	PART_FUTEX_WAIT,
	PART_FUTEX_WAKE,
};

enum file_part {
	PART_FILE,
	PART_SOCKET,
	PART_PIPE,
	PART_OTHER_FILE,
	PART_FAILED, /* added to one of those */
};

enum block_part {
	PART_BLOCK_READ,
	PART_BLOCK_WRITE,
	PART_BLOCK_FLUSH,
	PART_BLOCK_OTHER,
};

enum switch_part {
	PART_VOLUNTARY,
	PART_INVOLUNTARY,
};

enum fault_part {
	PART_ANONYMOUS_PAGE,
	PART_FILE_PAGE,
};

enum reclaim_part {
	PART_DIRECT_RECLAIM,
	PART_CGROUP_RECLAIM,
};

static inline bool parts_are_syscalls(__u32 metric)
{
	return metric >= METRIC_SYNC_TIME && metric <= METRIC_SYSCALL_CALLS;
}

/* A system call belongs to one pair of metrics only, so they can share its two totals. */
static inline __u32 metric_total_index(__u32 metric, __u32 part)
{
	return parts_are_syscalls(metric) ? MAX_EVENT_METRICS * MAX_PARTS + part * 2 + metric % 2
					  : metric * MAX_PARTS + part;
}

enum probe_role {
	PROBE_COUNT,
	PROBE_COUNT_MACHINE, /* whatever task it fires in, and with no stack */
	PROBE_BEGIN,
	PROBE_END,
	PROBE_CLOCK, /* each sample stands for CLOCK_PERIOD_NS */
	PROBE_FAULT_BEGIN,
	PROBE_FAULT_END,
};

enum {
	CLOCK_PERIOD_NS = 1001001, /* out of step with anything that runs each millisecond */
};

/* What a perf event is for. It reaches the program as the attachment's cookie. */
union probe_cookie {
	__u64 word;
	struct {
		__u8 role, metric, part, pair;
	};
};
