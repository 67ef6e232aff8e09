/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which waits get a stack.
 *
 * Captures run up a debt, which time pays off at 1% of a CPU. While the debt is small, every
 * wait is captured. Past that, a period applies, and doubles with each further half millisecond
 * of debt, so it settles where captures cost what time pays. A wait of at least one period is
 * still captured. Shorter ones are sampled: each period of a thread's short waiting holds one
 * sample point, placed at random, and the wait that covers it stands for the whole period.
 *
 * CPUs update the sampler without a lock. A lost update shifts the period a little, and any
 * period gives fair weights.
 */
#pragma once

#include "bpf/branches.h"
#include "bpf/state.h"

enum {
	BUDGET_DIVISOR = 100,
	/* The debt is kept as the time that it takes to pay off. */
	FREE_DEBT_NS = 2000000 * BUDGET_DIVISOR,
	DOUBLING_SHIFT = 26,
	LAST_PERIOD_SHIFT = 35,

	/* A capture that seems to take longer was held up, as by a hypervisor. */
	MAX_CAPTURE_COST_NS = 250000,
	/* User space's work on a miss, and how much of it is forgiven while rules are few. */
	MISS_COST_NS = 30000,
	LEARNING_ALLOWANCE_NS = 5000000,
	/* So that a quiet thread beside busy ones still shows where it waits. */
	FREE_WAITS = 2,
	STRIDE = 1 << 28, /* one period, in a cursor's fixed point */
};

/* 0 while everything is captured. */
static __always_inline __u64 sampling_period(const struct sampler *sampler, __u64 now)
{
	__s64 excess = (__s64)(sampler->until_ns - now);

	if (RARELY(excess <= 0))
		return 0;

	__u64 period = 1ULL << (sampler->first_period_shift + (excess >> DOUBLING_SHIFT));

	return period + (period * (excess & ((1 << DOUBLING_SHIFT) - 1)) >> DOUBLING_SHIFT);
}

static __always_inline __s64 later(__s64 a, __s64 b)
{
	return a > b ? a : b;
}

static __always_inline void charge_capture(struct sampler *sampler, __u64 cost, bool missed,
					   __u64 now)
{
	if (cost > MAX_CAPTURE_COST_NS)
		cost = MAX_CAPTURE_COST_NS;
	if (missed) {
		cost += MISS_COST_NS;
		if (sampler->learning_ns < LEARNING_ALLOWANCE_NS) {
			sampler->learning_ns += cost;
			return;
		}
	}

	const __s64 most =
		((__s64)(LAST_PERIOD_SHIFT - sampler->first_period_shift) << DOUBLING_SHIFT) - 1;
	__u64 divisor = sampler->budget_divisor ?: BUDGET_DIVISOR;
	__s64 old = later((__s64)(sampler->until_ns - now), -FREE_DEBT_NS);
	__s64 excess = -later(-(old + (__s64)(cost * divisor)), -most);

	sampler->until_ns = now + excess;
	if (excess <= 0)
		return;
	sampler->active_ns += excess - later(old, 0);
	if (!sampler->first_ns)
		sampler->first_ns = now;

	__u64 period = sampling_period(sampler, now);

	if (period > sampler->longest_period)
		sampler->longest_period = period;
}

static __always_inline __s64 random_point(void)
{
	return 1 + bpf_get_prandom_u32() % STRIDE;
}

/* Returns the time that a wait shorter than the period stands for: 0 unless it is sampled. */
static __always_inline __u64 sample_weight(struct sampler_cursor *sampler_cursor, __u64 ns,
					   __u64 period)
{
	__u64 weight = 0;

	if (RARELY(!sampler_cursor->sample_point))
		sampler_cursor->sample_point = random_point();
	sampler_cursor->position += (__s64)(ns * STRIDE / period);
	/* A wait can cover a late point of one period and an early point of the next. */
	for (int i = 0; i < 2 && RARELY(sampler_cursor->position >= sampler_cursor->sample_point);
	     i++) {
		weight += period;
		sampler_cursor->position -= STRIDE;
		sampler_cursor->sample_point = random_point();
	}
	return weight;
}
