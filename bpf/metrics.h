/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Measuring an event. Its value goes into an exact total, and then, as for a wait, sampling in
 * proportion to that value decides whether it gets a stack. Each metric has a budget of its own.
 */
#pragma once

#include "bpf/capture.h"
#include "bpf/resources.h"
#include "bpf/sums.h"

struct sampler metric_samplers[MAX_EVENT_METRICS] = {};

MAP(metric_totals, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct metric_total,
    1); /* sized by the loader */

enum {
	/* So that a rare part, such as the few calls that fail, still shows where it happens. */
	FREE_EVENTS = 16,
};

/* Marks a weight that comes from sampling. */
#define WEIGHT_SAMPLED (1ULL << 63)

struct event_value {
	__u32 metric, part;
	__u64 value;
	__u64 weight; /* what its stack stands for; 0 if it needs none */
};

/* The running thread, if its events count now. */
static __always_inline struct thread *measured_thread(__u64 *now_ret)
{
	struct thread *thread = target_thread(bpf_get_current_task_btf());
	if (!thread)
		return NULL;
	*now_ret = bpf_ktime_get_ns();
	return is_recording(*now_ret) ? thread : NULL;
}

static __always_inline struct metric_total *metric_total_of(__u32 metric, __u32 part)
{
	__u32 index = metric_total_index(metric, part);
	return bpf_map_lookup_elem(&metric_totals, &index);
}

static __always_inline struct sampler *sampler_of(__u64 metric)
{
	barrier_var(metric);
	return &metric_samplers[metric % MAX_EVENT_METRICS];
}

/* Atomic, because on newer kernels a program can be preempted by another on its CPU. */
static __always_inline void add_to_total(struct metric_total *metric_total, __u64 value,
					 __u64 weight)
{
	__sync_fetch_and_add(&metric_total->total.count, 1);
	__sync_fetch_and_add(&metric_total->total.ns, value);
	if (weight && !(weight & WEIGHT_SAMPLED))
		return;
	__sync_fetch_and_add(&metric_total->total.eligible_ns, value);
	if (weight)
		__sync_fetch_and_add(&metric_total->total.sampled_ns, weight & ~WEIGHT_SAMPLED);
}

static __always_inline __u64 weigh(struct metric_total *metric_total, __u32 metric, __u64 value,
				   __u64 now)
{
	if (settings.without_stacks)
		return 0;
	__u64 period = settings.exact_events || metric_total->total.count < FREE_EVENTS
			       ? 0
			       : sampling_period(sampler_of(metric), now);
	if (value >= period)
		return value;
	__u64 weight = sample_weight(&metric_total->sampler_cursor, value, period);
	return weight ? weight | WEIGHT_SAMPLED : 0;
}

/* Adds to the exact total. Returns the reading's weight. */
__noinline __u64 count_event(__u32 metric, __u32 part, __u64 value, __u64 now)
{
	struct metric_total *metric_total = value ? metric_total_of(metric, part) : NULL;
	if (!metric_total)
		return 0;
	__u64 weight = weigh(metric_total, metric, value, now);
	add_to_total(metric_total, value, weight);
	return weight;
}

static __always_inline struct event_value read_metric(__u32 metric, __u32 part, __u64 value,
						      __u64 now)
{
	return (struct event_value){ metric, part, value, count_event(metric, part, value, now) };
}

/* Where an event happened, and on what. */
struct site {
	__u64 stack, resource;
	__u32 thread;
};

/* Not inlined: its key would add to the 512 bytes of stack that the walk needs nearly all of. */
static __noinline void sum_event_value(const struct event_value *event_value,
				       const struct site *site)
{
	if (!event_value->weight || !site->stack)
		return;
	/* With the CPU in the key, no two completions of one thread's requests meet in a sum. */
	struct sum_key key = { .stack = site->stack,
			       .part = event_value->part,
			       .resource = site->resource,
			       .owner = bpf_get_smp_processor_id(),
			       .thread = site->thread,
			       .bucket = length_bucket(event_value->value),
			       .flags = event_value->weight & WEIGHT_SAMPLED ? SUM_SAMPLED : 0,
			       .metric = event_value->metric };
	struct sum sum = { .count = 1,
			   .ns = event_value->value,
			   .longest_ns = event_value->value,
			   .weight_ns = event_value->weight & ~WEIGHT_SAMPLED };
	add_to_sum(&key, &sum);
}

/* A scratch slot that is ours until finish_capture(). */
struct capture {
	struct scratch *scratch; /* NULL if all were taken: the stack then counts as lost */
	__u32 slot;
	__u64 began_ns;
	struct site site;
};

static __always_inline bool claim_slot(struct capture *capture)
{
	__u32 first = settings.first_event_slot + bpf_get_smp_processor_id() * EVENT_SLOTS_PER_CPU;
	for (int i = 0; i < EVENT_SLOTS_PER_CPU; i++) {
		capture->slot = first + i;
		capture->scratch = scratch_at(capture->slot);
		if (capture->scratch && !__sync_lock_test_and_set(&capture->scratch->claimed, 1))
			return true;
	}
	return false;
}

static __always_inline void release_slot(struct capture *capture)
{
	__sync_lock_test_and_set(&capture->scratch->claimed, 0);
}

static __always_inline void capture_site(struct capture *capture, void *context,
					 struct thread *thread, enum capture_kind kind)
{
	capture->began_ns = bpf_ktime_get_ns();
	capture->site = (struct site){ take_stack(context, capture->slot, thread, kind), 0,
				       thread->serial };
}

/* Frees the slot, and sums two readings of one event, of which the second may be zeroed. */
static __always_inline void finish_capture(struct capture *capture, const struct event_value *first,
					   const struct event_value *second)
{
	__u32 charged = first->weight ? first->metric : second->metric;
	release_slot(capture);
	sum_event_value(first, &capture->site);
	sum_event_value(second, &capture->site);
	account_capture(sampler_of(charged), capture->site.stack, capture->began_ns);
}

/* For an event that is on no resource. */
static __always_inline void sum_here(void *context, struct thread *thread,
				     const struct event_value *first,
				     const struct event_value *second)
{
	struct capture capture;
	if ((!first->weight && !second->weight) || !claim_slot(&capture))
		return;
	capture_site(&capture, context, thread, CAPTURE_WHOLE);
	finish_capture(&capture, first, second);
}
