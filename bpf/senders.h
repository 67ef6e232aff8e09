/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Some stacks from which calls are sent. An event loop waits for the reply somewhere else. */
#pragma once

#include "bpf/metrics.h"
#include "bpf/socket_hooks.h"

enum {
	SENDER_INTERVAL_NS = 20000000,
};

static __u64 next_sender_ns;

/* Not inlined: its key would add to the BPF stack, which the walk needs nearly all of. */
static __noinline void add_sender(const struct thread *thread, __u64 stack)
{
	const struct connection *call = connection_at(thread->last_call);
	struct sum_key key = { stack, .thread = thread->serial, .state = STATE_SLEEPING,
			       .flags = SUM_ON_CPU };
	struct sum sum = { .count = 1 };

	if (!call || !stack)
		return;
	key.resource = call->endpoint;
	add_to_sum(&key, &sum);
}

/* It is attached after on_send(), and so finds what that has made of the send. */
SEC("?tp_btf/sock_send_length")
int on_call_sent(__u64 *arguments)
{
	struct thread *thread = target_thread(bpf_get_current_task_btf());
	struct capture capture;

	if (!thread || !thread->outcome.opens ||
	    thread->last_call != address_of((void *)arguments[0]))
		return 0;

	__u64 now = bpf_ktime_get_ns();

	/* The first call after a pause would mostly be the first of a request, so chance decides
	 * too. */
	if (now < next_sender_ns || bpf_get_prandom_u32() % 4 || !is_recording(now) ||
	    !claim_slot(&capture))
		return 0;
	next_sender_ns = now + SENDER_INTERVAL_NS;
	capture_site(&capture, arguments, thread, CAPTURE_USER_SIDE);
	release_slot(&capture);
	account_capture(NULL, capture.site.stack, capture.began_ns);
	add_sender(thread, capture.site.stack);
	return 0;
}
