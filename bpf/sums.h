/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Summing by stack in the kernel. */
#pragma once

#include "state.h"

/* Four buckets to each power of two. */
static __always_inline __u8 length_bucket(__u64 ns)
{
	__u32 shift = 0;

	for (__u32 step = 32; step; step /= 2) {
		/* Without a branch, each of which would double the verifier's work. */
		__u64 above = ns >> (shift + step + 2);
		shift += step * ((above | -above) >> 63);
	}
	return shift * 4 + (ns >> shift);
}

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
