/*
 * From samples to amounts. The kernel knows the exact total that was open to sampling, and the
 * weight that it gave to the samples. Each sample gets the same share of the one as of the other:
 * of 900 ms, with samples weighing 200 and 100, the first stands for 600 ms.
 */
#pragma once

#include "bpf/shared/records.h"
#include "core/util/base.h"

/* Zeroed, it has seen no sample of its total. */
struct estimate {
	uint64_t weight, amount;
};

/* Returns the amount that a sample stands for. Rounding the running sum keeps the total exact. */
static inline uint64_t estimate_add(struct estimate *estimate, const struct state_total *total,
				    uint64_t weight)
{
	uint64_t before = estimate->amount;

	estimate->weight += weight;
	estimate->amount = scale_rounded(estimate->weight, total->eligible_ns, total->sampled_ns);
	return estimate->amount - before;
}

static inline uint64_t shortfall(uint64_t expected, uint64_t received)
{
	return expected > received ? expected - received : 0;
}

/* For a struct of counters, each of 64 bits. */
static inline void subtract_words(void *figures, const void *earlier, size_t size)
{
	for (size_t i = 0; i < size / sizeof(__u64); i++)
		((__u64 *)figures)[i] -= ((const __u64 *)earlier)[i];
}

/* The amount of the samples that were taken, and never arrived. */
static inline uint64_t estimate_lost(const struct estimate *estimate,
				     const struct state_total *total)
{
	return total->sampled_ns ? shortfall(total->eligible_ns, estimate->amount) : 0;
}
