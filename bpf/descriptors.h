/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sockets and pipes that the traced processes have open, at the start and at the end. */
#pragma once

#include "bpf/evidence.h"

/* Takes up a request or a call that was under way before the recording. */
__noinline int adopt_socket(__u64 socket, __u32 pid)
{
	__u32 role = socket_role(socket);

	if (role == ROLE_LISTENER)
		watch_listener(socket);
	if (!is_counted_role(role) || socket_queue_length(socket))
		return 0;

	bool is_served = role == ROLE_ACCEPTED;
	__u64 since = unanswered_since(socket, is_served, bpf_ktime_get_ns());
	struct connection *connection =
		since ? connection_of(socket, socket_inode(socket), pid, is_served) : NULL;

	if (!connection || connection->was_used)
		return 0;
	turns_adopt(&connection->turns, since);
	connection->read_ns = connection->sent_ns = since;
	if (is_served)
		remember_request(&requests_of_process(pid)->open, socket, exchange_id(connection));
	return 0;
}

static __always_inline void describe_exchange(struct descriptor_record *record,
					      const struct connection *connection)
{
	const struct turns *turns = &connection->turns;

	record->was_used = connection->was_used;
	record->was_answered |= turns->was_answered;
	record->endpoint = connection->endpoint;
	if (!is_owed_answer(turns))
		return;
	record->opened_ns = turns->exchange.opened_ns;
	/* An interim answer stands in the totals already. */
	record->is_counted =
		has_requests(turns) && !turns->exchange.is_abandoned && !turns->exchange.is_counted;
	record->is_http = turns->exchange.is_http;
	record->for_request = !turns->is_served && call_belongs_to_request(connection);
}

__noinline int describe_socket(struct descriptor_record *record, __u64 socket, __u64 file)
{
	struct scratch *scratch = scratch_at(settings.iterator_slot);

	if (!record || !scratch)
		return 0;

	const struct connection *connection = known_connection(socket, record->inode);

	record->role = socket_role(socket);
	record->queued = socket_queue_length(socket);
	record->is_unix = is_unix(socket);
	record->was_answered = !record->is_unix && has_past(socket, true);
	if (connection)
		describe_exchange(record, connection);
	if (record->role == ROLE_CONNECTED) {
		describe_peer(settings.iterator_slot, file);
		record->peer = scratch->resource.id;
	}
	return 0;
}

/* Before the start, it takes up what is under way. Later, it lists what can be waited on. */
SEC("iter/task_file")
int list_descriptors(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	const struct thread *thread = task ? thread_of(task) : NULL;

	if (!thread || !context->file)
		return 0;

	__u64 file = (__u64)task_file(task, context->fd), socket = socket_of_file((void *)file);
	struct descriptor_record record;

	if (control.start_ns == ~0ULL) {
		if (socket)
			adopt_socket(socket, thread->pid);
		return 0;
	}
	__builtin_memset(&record, 0, sizeof(record));
	record.pid = thread->pid;
	record.descriptor = context->fd;
	record.inode = BPF_CORE_READ((struct file *)file, f_inode, i_ino);
	record.if_read = awaited_from_file(file, POLL_IN | (context->fd ? 0 : IS_STDIN));
	record.if_in_epoll = awaited_from_file(file, POLL_IN | IN_EPOLL);
	record.if_written = awaited_from_file(file, POLL_OUT);
	if (socket)
		describe_socket(&record, socket, file);
	if (record.if_read || record.if_written)
		bpf_seq_write(context->meta->seq, &record, sizeof(record));
	return 0;
}
