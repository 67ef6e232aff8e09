/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Past the budget, the hooks are attached only in windows. A poll of the threads and connections
 * marks what has lasted, whether or not they are:
 *
 *     polls    |     |     |     |     |     |     |     |     |
 *     hooks          ######                  ###########
 *                    a sample          ^ marks a stall, and opens a window until that ends
 *
 * What is marked is counted exactly. The rest is estimated from the samples.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
	POLL_PERIOD_NS = 25000000,
	MARKED_FROM_NS = 20000000,
	/* Whatever lasts this long meets a poll that marks it, with time left to read its stack. */
	NEVER_MISSED_NS = 50000000,
	MAX_POLLED_CONNECTIONS = 1024,
	MAX_LISTED_STACKS_DUE = 8,
};

/* What becomes of an exchange, by when it opens. */
enum counting {
	COUNTED_EXACTLY,
	COUNTED_AS_SAMPLE,
	NOT_COUNTED, /* the samples stand for it */
};

/* Written by the loader. Zeroed, the hooks are always attached. */
struct window_control {
	__u64 opened_ns; /* when the last gap ended */
	__u32 weight;	 /* of a wait in a sample, else 0 */
	__u32 poll_number, marks_left;
	__u8 counting;
	__u8 polled_counting; /* from the last poll until the one under way */
	bool is_over_budget;
	bool in_gap;
	bool opens_for_stalls; /* else the samples stand for stalled requests that no poll finds */
	bool is_polling;       /* so only the waits that this poll has marked want their stacks */
};

/* Something that the kernel counts in the gaps too, and that grows with the number of exchanges. */
struct activity {
	__u64 all, in_samples;
};

/* The loader zeroes the first four before a poll. */
struct poll_results {
	__u32 recent_switches; /* of the targets, since the last poll */
	__u32 stacks_due;
	__u32 open_stalls;  /* that a window should see end */
	__u32 open_samples; /* the same, of exchanges that began in a sample */
	__u32 tids_due[MAX_LISTED_STACKS_DUE];
	__u64 long_waits_missed;
	struct activity all_switches;
	struct activity writes, switches; /* of the threads that use sockets */
};

/* The waits of one thread that no hook saw and no poll marked. */
struct gap_totals {
	__s64 ns, count; /* by the kernel's counters */
	__u64 sleeps;
	/* By how much the kernel's CPU time exceeded ours, in so many turns. */
	__s64 overlap_ns;
	__u64 turns;
};

/* What the hooks cost on one CPU. Only some of the calls are timed. */
struct hook_costs {
	__u64 calls, timed_calls, timed_ns;
	__u64 began_ns, captures; /* of the call that is being timed */
};
