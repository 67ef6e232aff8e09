/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Measuring an event. Its value goes into an exact total, and then, as for a wait, a lottery in
 * proportion to that value decides whether it gets a stack. Each meter has a budget of its own.
 */
#pragma once

#include "bpf/capture.h"
#include "bpf/resources.h"
#include "bpf/sums.h"

struct sampler meter_samplers[MAX_METERS] = {};

MAP(gauges, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct gauge, 1); /* sized by the loader */

enum {
	/* So that a rare part, such as the few calls that fail, still shows where it happens. */
	FREE_EVENTS = 16,
};

/* Marks a weight that was won in the lottery. */
#define WEIGHT_DRAWN (1ULL << 63)

struct reading {
	__u32 meter, part;
	__u64 value;
	__u64 weight; /* what its stack stands for; 0 if it needs none */
};

/* The running thread, if its events count now. */
static __always_inline struct thread *measured_thread(__u64 *now_ret)
{
	struct thread *thread = traced_thread(bpf_get_current_task_btf());
	if (!thread)
		return NULL;
	*now_ret = bpf_ktime_get_ns();
	return is_recording(*now_ret) ? thread : NULL;
}

static __always_inline struct gauge *gauge_of(__u32 meter, __u32 part)
{
	__u32 index = gauge_index(meter, part);
	return bpf_map_lookup_elem(&gauges, &index);
}

static __always_inline struct sampler *sampler_of(__u64 meter)
{
	barrier_var(meter);
	return &meter_samplers[meter % MAX_METERS];
}

/* Atomic, because on newer kernels a program can be preempted by another on its CPU. */
static __always_inline void add_to_gauge(struct gauge *gauge, __u64 value, __u64 weight)
{
	__sync_fetch_and_add(&gauge->total.count, 1);
	__sync_fetch_and_add(&gauge->total.ns, value);
	if (weight && !(weight & WEIGHT_DRAWN))
		return;
	__sync_fetch_and_add(&gauge->total.lottery_ns, value);
	if (weight)
		__sync_fetch_and_add(&gauge->total.drawn_ns, weight & ~WEIGHT_DRAWN);
}

static __always_inline __u64 weigh(struct gauge *gauge, __u32 meter, __u64 value, __u64 now)
{
	if (settings.without_stacks)
		return 0;
	__u64 period = settings.exact_events || gauge->total.count < FREE_EVENTS
			       ? 0
			       : sampling_period(sampler_of(meter), now);
	if (value >= period)
		return value;
	__u64 weight = draw(&gauge->lottery, value, period);
	return weight ? weight | WEIGHT_DRAWN : 0;
}

/* Adds to the exact total. Returns the reading's weight. */
__noinline __u64 count_event(__u32 meter, __u32 part, __u64 value, __u64 now)
{
	struct gauge *gauge = value ? gauge_of(meter, part) : NULL;
	if (!gauge)
		return 0;
	__u64 weight = weigh(gauge, meter, value, now);
	add_to_gauge(gauge, value, weight);
	return weight;
}

static __always_inline struct reading read_meter(__u32 meter, __u32 part, __u64 value, __u64 now)
{
	return (struct reading){ meter, part, value, count_event(meter, part, value, now) };
}

/* Where an event happened, and on what. */
struct site {
	__u64 stack, subject;
	__u32 thread;
};

/* Not inlined: its key would add to the 512 bytes of stack that the walk needs nearly all of. */
static __noinline void sum_reading(const struct reading *reading, const struct site *site)
{
	if (!reading->weight || !site->stack)
		return;
	/* With the CPU in the key, no two completions of one thread's requests meet in a sum. */
	struct sum_key key = { .stack = site->stack,
			       .part = reading->part,
			       .subject = site->subject,
			       .owner = bpf_get_smp_processor_id(),
			       .thread = site->thread,
			       .bucket = length_bucket(reading->value),
			       .flags = reading->weight & WEIGHT_DRAWN ? SUM_DRAWN : 0,
			       .metric = reading->meter };
	struct sum sum = { .count = 1,
			   .ns = reading->value,
			   .longest_ns = reading->value,
			   .weight_ns = reading->weight & ~WEIGHT_DRAWN };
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
					 const struct thread *thread, enum capture_kind kind)
{
	capture->began_ns = bpf_ktime_get_ns();
	capture->site = (struct site){ take_stack(context, capture->slot, thread, kind), 0,
				       thread->serial };
}

/* Frees the slot, and sums two readings of one event, of which the second may be zeroed. */
static __always_inline void finish_capture(struct capture *capture, const struct reading *first,
					   const struct reading *second)
{
	__u32 charged = first->weight ? first->meter : second->meter;
	release_slot(capture);
	sum_reading(first, &capture->site);
	sum_reading(second, &capture->site);
	account_capture(sampler_of(charged), capture->site.stack, capture->began_ns);
}

/* For an event that is on no subject. */
static __always_inline void sum_here(void *context, const struct thread *thread,
				     const struct reading *first, const struct reading *second)
{
	struct capture capture;
	if ((!first->weight && !second->weight) || !claim_slot(&capture))
		return;
	capture_site(&capture, context, thread, CAPTURE_WHOLE);
	finish_capture(&capture, first, second);
}
