/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The waits of the request that a thread serves, summed by stack. A wait is pending until the
 * thread sends, which shows whose it was. Once the thread turns to another request, the waits are
 * filed under the latency, and a slow request goes to user space whole.
 */
#pragma once

#include "bpf/endpoints.h"
#include "bpf/sums.h"

static __always_inline struct request_wait *request_wait_at(struct served_request *served,
							    __u64 index)
{
	barrier_var(index);
	return &served->record.waits[index % MAX_REQUEST_WAITS];
}

/* A thread that is preempted as it wakes has the stack of its sleep, so the state counts too. */
static __always_inline __u32 kind_of_wait(__u16 evidence, __u8 state)
{
	return evidence | state << 16;
}

/* Returns the place of this stack and kind, or a free one, or else that of the least time. */
__noinline int place_for_wait(const struct served_request *served, __u64 stack, __u32 kind)
{
	__u64 least_ns = ~0ULL;
	int least = 0;

	if (!served)
		return 0;
	for (int i = 0; i < RUNNING_PLACE; i++) {
		const struct request_wait *wait = &served->record.waits[i];

		if (wait->stack == stack && kind_of_wait(wait->evidence, wait->state) == kind)
			return i;

		/* Without a branch, each of which would multiply the verifier's work. */
		__u64 ns = wait->ns + wait->pending_ns,
		      is_less = (__s64)(ns - (least_ns >> 1)) >> 63;

		barrier_var(is_less);
		least = (least & ~is_less) | (i & is_less);
		least_ns = (least_ns & ~is_less) | (ns << 1 & is_less);
	}
	return least;
}

/* For the wait that has just ended, and has a stack. */
static __always_inline void note_request_wait(struct thread *thread)
{
	struct served_request *served = &thread->served;
	const struct sum_key *key = &thread->ended_key;
	bool may_be_of_request =
		key->evidence & SEEN_REQUESTS_OPEN || served->record.head.id || thread->stalled_ns;

	if (!may_be_of_request || key->evidence & SEEN_ON_NEW_WORK)
		return;

	__u64 weight_ns = thread->ended_wait.weight_ns / (thread->ended_weight ?: 1);
	__u32 kind = kind_of_wait(key->evidence, key->state);
	struct request_wait *wait =
		request_wait_at(served, place_for_wait(served, key->stack, kind));

	if (wait->stack != key->stack || kind_of_wait(wait->evidence, wait->state) != kind) {
		if (wait->ns + wait->pending_ns > weight_ns)
			return;
		__builtin_memset(wait, 0, sizeof(*wait));
		wait->stack = key->stack;
		wait->evidence = key->evidence;
		wait->state = key->state;
	}
	if (!wait->pending_ns)
		wait->pending_since_ns = thread->ended_ns - thread->ended_wait.ns;
	wait->pending_ns += weight_ns;
	served->has_pending = true;
}

/* A request that only computes has no wait by which to tell its handler. The last sample does. */
static __always_inline void note_request_sample(struct served_request *served,
						const struct sum_key *key, __u64 weight_ns,
						__u64 now)
{
	struct request_wait *running = &served->record.waits[RUNNING_PLACE];

	if (!(key->evidence & SEEN_REQUESTS_OPEN))
		return;
	running->stack = key->stack;
	running->evidence = key->evidence;
	running->state = STATE_RUNNING;
	if (!running->pending_ns)
		running->pending_since_ns = now;
	running->pending_ns += weight_ns;
	served->has_pending = true;
}

/* Pending waits that began from this time on are the request's, and the others are dropped. */
__noinline int claim_pending_waits(struct served_request *served, __u64 from_ns)
{
	if (!served)
		return 0;
	for (int i = 0; i < MAX_REQUEST_WAITS; i++) {
		struct request_wait *wait = &served->record.waits[i];
		__u64 is_earlier = (__s64)(wait->pending_since_ns - from_ns) >> 63;
		__u64 is_first = (__s64)(wait->ns - 1) >> 63;

		barrier_var(is_earlier);
		barrier_var(is_first);
		wait->since_ns = (wait->since_ns & ~is_first) | (wait->pending_since_ns & is_first);
		wait->ns += wait->pending_ns & ~is_earlier;
		wait->pending_ns = 0;
	}
	served->has_pending = false;
	served->has_claimed = true;
	return 0;
}

__noinline int file_wait_by_latency(struct served_request *served, __u32 index)
{
	if (!served)
		return 0;

	struct request_wait *wait = request_wait_at(served, index);

	if (!wait->ns)
		return 0;

	struct sum_key key = { .stack = wait->stack,
			       .thread = served->record.head.serial,
			       .state = wait->state,
			       .bucket = length_bucket(served->record.head.latency_ns >>
						       LATENCY_SHIFT),
			       .flags = SUM_BY_LATENCY,
			       .evidence = wait->evidence };
	struct sum sum = { .count = 1,
			   .ns = served->record.head.latency_ns,
			   .weight_ns = wait->ns };

	if (served->record.head.counting == COUNTED_AS_SAMPLE)
		key.flags |= SUM_SAMPLED;
	if (served->record.head.latency_ns && served->record.head.counting != NOT_COUNTED)
		add_to_sum(&key, &sum);
	wait->ns = 0;
	return 0;
}

__noinline int file_request(struct served_request *served)
{
	if (!served)
		return 0;

	struct slow_request_record *record = &served->record;

	if (record->head.latency_ns >= control.slow_request_floor_ns &&
	    !endpoint_at(record->head.endpoint)->is_followed)
		send_record(record, served->has_claimed ? sizeof(*record) : sizeof(record->head),
			    false);
	for (__u32 i = 0; served->has_claimed && i < MAX_REQUEST_WAITS; i++)
		file_wait_by_latency(served, i);
	served->has_claimed = false;
	return 0;
}

/* The thread has done with the request that it last answered. */
static __always_inline void finish_served_request(struct thread *thread)
{
	struct served_request *served = &thread->served;
	struct slow_request_head *head = &served->record.head;

	if (head->id && (served->has_claimed || head->latency_ns >= control.slow_request_floor_ns))
		file_request(served);
	head->id = 0;
}

/* A latency of 0 says that it was no request after all. */
__noinline int revise_slow_request(__u64 id, __u64 latency_ns)
{
	struct slow_request_head head = { RECORD_SLOW_REQUEST, .id = id, .latency_ns = latency_ns };

	if (!settings.live && (!latency_ns || latency_ns >= control.slow_request_floor_ns))
		send_record(&head, sizeof(head), false);
	return 0;
}
