/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Counts and times the hooks that every switch and every socket of the machine passes. */
#pragma once

#include "bpf/state.h"

enum {
	/* A prime, since the hooks take turns in short cycles. */
	CALLS_PER_TIMING = 127,
	/* A call that seems to take longer was held up, as by a hypervisor. */
	LONGEST_HOOK_NS = 50000,
};

static __always_inline struct counters *own_counters(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&cpu_counters, &only);
}

static __always_inline struct counters *begin_hook(void)
{
	struct counters *counters = own_counters();

	if (USUALLY(counters) && RARELY((__u32)++counters->hooks.calls % CALLS_PER_TIMING == 0)) {
		counters->hooks.captures = counters->captures;
		counters->hooks.began_ns = bpf_ktime_get_ns();
	}
	return counters;
}

/* Stacks are timed by themselves. */
static __always_inline void end_hook(struct counters *counters)
{
	if (RARELY(!counters) || USUALLY(!counters->hooks.began_ns))
		return;

	__u64 ns = bpf_ktime_get_ns() - counters->hooks.began_ns;

	counters->hooks.began_ns = 0;
	if (ns < LONGEST_HOOK_NS && counters->hooks.captures == counters->captures) {
		counters->hooks.timed_calls++;
		counters->hooks.timed_ns += ns;
	}
}

#define DEFINE_HOOK(section, name, is_wanted)                    \
	static __always_inline int run_##name(__u64 *arguments); \
	SEC(section) int name(__u64 *arguments)                  \
	{                                                        \
		struct counters *counters = begin_hook();        \
		if (USUALLY(is_wanted))                          \
			run_##name(arguments);                   \
		end_hook(counters);                              \
		return 0;                                        \
	}                                                        \
	static __always_inline int run_##name(__u64 *arguments)

/* A poll hands each thread over to the hooks, or takes it from them. */
#define SCHEDULER_HOOK(section, name) DEFINE_HOOK(section, name, true)
/* Attaching takes a while, and some of these alone would misread a connection's turns. */
#define SOCKET_HOOK(section, name) DEFINE_HOOK(section, name, !control.windows.in_gap)
