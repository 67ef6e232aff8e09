/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Ends one interval of many, while the hooks go on. A thread's totals keep growing, and user space
 * takes their differences. Its open wait is reported up to the cut, and counts from there when it
 * ends. Its sums carry the number of their interval, since the threads are cut one after another.
 */
#pragma once

#include "bpf/exits.h"
#include "bpf/socket_hooks.h"

static __always_inline void cut_thread(struct thread *thread)
{
	__u64 from = counted_from(thread), cut_ns = control.cut_ns;

	thread->interval = control.interval;
	thread->cut_ns = cut_ns;

	__u64 since = *(volatile __u64 *)&thread->since_ns;
	__u64 ns = since ? time_between(since > from ? since : from, cut_ns) : 0;

	thread->cut_wait_ns = ns >= settings.min_ns && ns <= settings.max_ns ? ns : 0;
	thread->was_cut_in = control.interval;
	/* Else its last request would be filed only when the next one comes. */
	if (since && !thread->holds_request)
		finish_served_request(thread);
}

/* Runs again for a task whose record did not fit. */
SEC("?iter/task")
int cut_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? traced_thread(task) : NULL;

	if (!thread || !task)
		return 0;
	if (thread->interval != control.interval)
		cut_thread(thread);

	struct thread_record *report =
		thread->was_cut_in == control.interval
			? describe_thread(settings.iterator_slot, task, thread)
			: NULL;

	if (!report)
		return 0;

	__u64 ns = thread->cut_wait_ns;

	report->goes_on = true;
	if (ns) {
		__builtin_memset(&report->open_key, 0, sizeof(report->open_key));
		report->open_key.stack = thread->stack;
		report->open_key.resource = thread->resource;
		report->open_key.evidence = thread->place.evidence;
		report->open_key.thread = thread->serial;
		report->open_key.state = thread->state;
		report->open_key.bucket = length_bucket(ns);
		read_syscall(task, &report->open_call);
		report->open_mutex = thread->mutex;
		report->open_wait =
			(struct sum){ 1, ns, ns, thread->state == STATE_RUNNABLE ? ns : 0, ns };
	}
	bpf_seq_write(context->meta->seq, report, sizeof(*report));
	return 0;
}

/* A call that hangs is in no total, but the time for which its callee was traced must be. */
__noinline int cut_connection(struct connection *connection, __u64 socket, __u64 began_ns)
{
	struct endpoint_totals *totals = connection ? totals_for(connection) : NULL;

	if (!connection || !totals || !is_owed_answer(&connection->turns) ||
	    connection->inode != socket_inode(socket))
		return 0;

	__u64 from = later((__s64)connection->turns.exchange.opened_ns, (__s64)began_ns);

	count_joined(totals,
		     joined_time(connection, time_between(from, control.cut_ns), control.cut_ns),
		     1);
	return 0;
}

DEFINE_CONNECTIONS_LOOP(cut_each_connection, cut_connection)

static __u64 last_cut_ns;

SEC("?syscall")
int cut_connections(void *context)
{
	cut_each_connection(last_cut_ns ?: control.start_ns);
	last_cut_ns = control.cut_ns;
	return 0;
}
