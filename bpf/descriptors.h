/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sockets and pipes that the traced processes have open, at the start and at the end. */
#pragma once

#include "bpf/evidence.h"

/* A Unix socket keeps no times, but its caller's call tells that it owes an answer. */
static __always_inline __u64 followed_since(__u64 socket, __u64 since, __u64 now)
{
	const struct connection *call = call_to(socket);
	bool is_owed = since || (call && is_owed_answer(&call->turns));

	/* Its waits are known only from now on, and so the request counts from now on too. */
	if (is_owed && is_recording(now))
		return now;
	return is_owed ? since ?: now : 0;
}

/* Takes up a request or a call that was under way before its process was traced. */
__noinline int adopt_socket(__u64 socket, const struct thread *thread)
{
	__u32 role = socket_role(socket);

	if (thread && role == ROLE_LISTENER)
		watch_listener(socket, thread->is_followed);
	if (!thread || !is_counted_role(role) || socket_queue_length(socket))
		return 0;

	bool is_served = role == ROLE_ACCEPTED;
	__u64 now = bpf_ktime_get_ns(), since = unanswered_since(socket, is_served, now);

	if (thread->is_followed && is_served)
		since = followed_since(socket, since, now);

	struct connection *connection = since ? connection_of(socket, socket_inode(socket), thread,
							      is_served ? FIRST_READ : FIRST_SEND)
					      : NULL;

	if (!connection || connection->was_used)
		return 0;
	turns_adopt(&connection->turns, since);
	connection->read_ns = connection->sent_ns = since;
	if (!is_served)
		return 0;
	remember_request(&requests_of_process(thread->pid)->open, socket, exchange_id(connection));
	return join_request(connection, socket);
}

static __always_inline void describe_exchange(struct descriptor_record *record,
					      struct connection *connection)
{
	const struct turns *turns = &connection->turns;

	connection->was_listed_at_end = bpf_ktime_get_ns() >= control.end_ns;
	record->was_used = connection->was_used;
	record->was_answered |= turns->was_answered;
	record->endpoint = connection->endpoint;
	if (!is_owed_answer(turns))
		return;
	record->opened_ns = turns->exchange.opened_ns;
	record->is_counted = has_yet_to_be_counted(turns);
	record->is_http = turns->exchange.is_http;
	record->for_request = !turns->is_served && call_belongs_to_request(connection);
}

__noinline int describe_socket(struct descriptor_record *record, __u64 socket, __u64 file)
{
	struct scratch *scratch = scratch_at(settings.iterator_slot);

	if (!record || !scratch)
		return 0;

	struct connection *connection = known_connection(socket, record->inode);

	record->role = socket_role(socket);
	record->queued = socket_queue_length(socket);
	record->is_unix = is_unix(socket);
	if (record->role == ROLE_LISTENER && !record->is_unix) {
		record->drops = SOCKET_FIELD(tcp_side(socket), sk_drops.counter);
		record->backlog = SOCKET_FIELD(tcp_side(socket), sk_max_ack_backlog);
	}
	record->was_answered = !record->is_unix && has_past(socket, true);
	if (connection)
		describe_exchange(record, connection);
	if (record->role == ROLE_CONNECTED) {
		describe_peer(settings.iterator_slot, file);
		record->peer = scratch->resource.id;
	}
	return 0;
}

/*
 * Before the start, and for a process that is newly followed, it takes up what is under way and
 * lists the listeners. At other times, it lists all that can be waited on.
 */
SEC("iter/task_file")
int list_descriptors(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	const struct thread *thread = task ? thread_of(task) : NULL;
	struct scratch *scratch = scratch_at(settings.iterator_slot);

	if (!thread || !scratch || !context->file || thread->joined_ns < control.newcomer.since_ns)
		return 0;

	__u64 file = (__u64)task_file(task, context->fd), socket = socket_of_file((void *)file);
	struct descriptor_record *record = &scratch->descriptor;

	if (control.start_ns == ~0ULL || control.newcomer.since_ns) {
		if (socket)
			adopt_socket(socket, thread);
		if (!socket || socket_role(socket) != ROLE_LISTENER)
			return 0;
	}
	__builtin_memset(record, 0, sizeof(*record));
	record->pid = thread->pid;
	record->descriptor = context->fd;
	record->inode = BPF_CORE_READ((struct file *)file, f_inode, i_ino);
	record->if_read = awaited_from_file(file, POLL_IN | (context->fd ? 0 : IS_STDIN));
	record->if_in_epoll = awaited_from_file(file, POLL_IN | IN_EPOLL);
	record->if_written = awaited_from_file(file, POLL_OUT);
	if (socket)
		describe_socket(record, socket, file);
	if (record->if_read || record->if_written)
		bpf_seq_write(context->meta->seq, record, sizeof(*record));
	return 0;
}
