/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Summing by stack in the kernel. */
#pragma once

#include "bpf/state.h"

/*
 * Only one thread touches a key at a time, so no atomics are needed. What is not summed here stays
 * in the exact totals, and user space shows the difference as lost.
 */
static __always_inline void add_to_sum(const struct sum_key *key, const struct sum *more)
{
	void *sums = control.sums_side ? (void *)&sums_odd : (void *)&sums_even;
	struct sum *sum = bpf_map_lookup_elem(sums, key);

	if (!sum) {
		if (bpf_map_update_elem(sums, key, more, BPF_NOEXIST))
			COUNT(sums_full, 1);
		return;
	}
	sum->count += more->count;
	sum->ns += more->ns;
	sum->weight_ns += more->weight_ns;
	sum->run_queue_ns += more->run_queue_ns;
	if (more->longest_ns > sum->longest_ns)
		sum->longest_ns = more->longest_ns;
}
