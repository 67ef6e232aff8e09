/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Time on the CPU: exact totals from the switches, and stacks from a timer. */
#pragma once

#include "bpf/metrics.h"
#include "bpf/waits.h"

enum {
	LONG_RUN_NS = 1000000,
};

/* The exchange is for `finish`, which competes for the last turn. */
static __always_inline void end_turn(struct thread *thread, __u64 now)
{
	struct state_total *total = &thread->totals[STATE_RUNNING];
	__u64 ns = recorded_time(__sync_lock_test_and_set(&thread->running_since_ns, 0), now);
	if (!ns)
		return;
	total->count++;
	total->eligible_count++;
	total->ns += ns;
	total->eligible_ns += ns;
}

/* Takes the running thread's stack, and sends it with no length. */
static __always_inline void observe_now(void *context, struct thread *thread, __u64 now,
					bool enters_poll)
{
	struct capture capture;
	if (!claim_slot(&capture))
		return;
	capture_site(&capture, context, thread, CAPTURE_USER_SIDE);
	capture.scratch->observation.wait = (struct wait_record){
		.tid = thread->tid,
		.resumed_cpu = bpf_get_smp_processor_id(),
		.end_ns = now,
		.key = { .stack = capture.site.stack,
			 .thread = thread->serial,
			 .state = enters_poll ? STATE_SLEEPING : STATE_RUNNING },
	};
	send_observation(capture.scratch, capture.slot, thread, true, enters_poll);
	release_slot(&capture);
	account_capture(NULL, capture.site.stack, capture.began_ns);
}

/* Not inlined: its keys would add to the BPF stack, which the walk needs nearly all of. */
static __noinline void add_sample(struct thread *thread, __u64 stack, __u64 weight_ns, __u64 now)
{
	struct sum_key key = { stack, .thread = thread->serial, .state = STATE_RUNNING,
			       .flags = SUM_SAMPLED };
	struct sum sum = { .count = 1, .ns = weight_ns, .weight_ns = weight_ns };

	if (settings.wall)
		add_to_sum(&key, &sum);
	key.flags = SUM_ON_CPU;
	key.evidence = request_evidence(thread);
	if (now > thread->busy_ns + LONG_RUN_NS && now > thread->resumed_ns + LONG_RUN_NS)
		key.evidence |= SEEN_LONG_RUN;
	/* Unless a poll has marked a request, its last sample in a window stands in for what it
	 * holds. */
	if (!thread->in_gap)
		thread->polled.sample_evidence = key.evidence;
	else if (!(key.evidence & SEEN_REQUEST))
		key.evidence = thread->polled.sample_evidence;
	add_to_sum(&key, &sum);
	if (!thread->in_gap)
		note_request_sample(&thread->served, &key, weight_ns, now);
}

/* --wall asks for every sample. The others have a budget, as waits do. */
static __always_inline __u64 weigh_sample(struct thread *thread, __u64 now)
{
	if (settings.wall) {
		thread->totals[STATE_RUNNING].sampled_ns += SAMPLE_PERIOD_NS;
		return SAMPLE_PERIOD_NS;
	}

	__u64 period = sampling_period(&cpu_sampler, now);

	if (period <= USUAL_SAMPLE_PERIOD_NS)
		return USUAL_SAMPLE_PERIOD_NS;
	return sample_weight(&thread->sampler_cursors[STATE_RUNNING], USUAL_SAMPLE_PERIOD_NS,
			     period);
}

static __always_inline void sum_sample(void *context, struct thread *thread, __u64 now)
{
	__u64 weight_ns = weigh_sample(thread, now);
	struct capture capture;

	if (!weight_ns || !claim_slot(&capture))
		return;
	capture_site(&capture, context, thread, CAPTURE_WHOLE);
	release_slot(&capture);
	account_capture(settings.wall ? NULL : &cpu_sampler, capture.site.stack, capture.began_ns);
	if (capture.site.stack)
		add_sample(thread, capture.site.stack, weight_ns, now);
}

SEC("?perf_event")
int on_sample(void *context)
{
	struct thread *thread = traced_thread(bpf_get_current_task_btf());
	__u64 now = thread ? bpf_ktime_get_ns() : 0;

	if (!thread || !is_recording(now))
		return 0;
	if (settings.live)
		observe_now(context, thread, now, false);
	else if (!settings.without_stacks)
		sum_sample(context, thread, now);
	return 0;
}
