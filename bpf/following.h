/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What user space needs to find the processes that the targets wait for. */
#pragma once

#include "bpf/socket_hooks.h"

enum {
	OVERDUE_NS = 50000000,
	MAX_QUEUED_ENDS = 32,
	LOCK_IS_DEFERRED = 1,
};

/* A call that began before its process was traced has shown no request of its own. */
static __always_inline void assign_adopted_call(struct connection *call, __u64 socket)
{
	if (!call->is_followed) {
		call->is_ours =
			call_belongs_to_request(call) || !process_has_open_request(call->pid);
	} else if (!call->is_ours &&
		   has_our_request(&requests_of_process(call->pid)->open, call->pid)) {
		call->is_ours = true;
		choose_endpoint(call, socket);
	}
}

__noinline int check_if_overdue(struct connection *connection, __u64 socket, __u64 now)
{
	if (!connection || !connection->inode || !is_counted_role(connection->role))
		return 0;

	bool is_open = is_owed_answer(&connection->turns);
	__u64 ns = time_between(
		is_open ? connection->turns.exchange.opened_ns : connection->connecting_ns, now);

	if ((!is_open && !connection->connecting_ns) || ns < OVERDUE_NS ||
	    connection->inode != socket_inode(socket)) {
		connection->is_overdue = false;
		return 0;
	}
	if (connection->role == ROLE_CONNECTED && is_open && !connection->was_used)
		assign_adopted_call(connection, socket);
	if (connection->role == ROLE_CONNECTED) {
		if (connection->is_ours && !connection->joined_ns)
			endpoint_at(connection->endpoint)->overdue_ns += ns;
		return 0;
	}
	if (connection->is_followed || !connection->was_used)
		join_request(connection, socket);
	if (!connection->is_overdue && (connection->is_ours || !connection->is_followed))
		thread_counts.overdue_exchanges++;
	connection->is_overdue = true;
	return 0;
}

DEFINE_CONNECTIONS_LOOP(check_each, check_if_overdue)

/* An exchange that is still open is in no total yet. User space zeroes `overdue_ns` first. */
SEC("?syscall")
int find_overdue(void *context)
{
	check_each(bpf_ktime_get_ns());
	return 0;
}

static __always_inline void write_end(struct bpf_iter__task_file *context, struct socket_end *end,
				      __u64 socket)
{
	end->key = join_key(socket, end->is_served);
	if (end->key)
		bpf_seq_write(context->meta->seq, end, sizeof(*end));
}

/* A server that hangs may not even accept. */
static __always_inline void write_queued_ends(struct bpf_iter__task_file *context,
					      struct socket_end *end, __u64 listener)
{
	__u32 count = socket_queue_length(listener);
	bool over_tcp = is_tcp(listener);
	void *next =
		over_tcp ? (void *)BPF_CORE_READ((struct inet_connection_sock *)tcp_side(listener),
						 icsk_accept_queue.rskq_accept_head)
			 : (void *)SOCKET_FIELD(listener, sk_receive_queue.next);

	end->is_served = end->is_owed_answer = true;
	for (__u32 i = 0; next && i < MAX_QUEUED_ENDS && i < count; i++) {
		struct request_sock *request = next;
		struct sk_buff *packet = next;

		write_end(
			context, end,
			(__u64)(over_tcp ? BPF_CORE_READ(request, sk) : BPF_CORE_READ(packet, sk)));
		next = over_tcp ? (void *)BPF_CORE_READ(request, dl_next)
				: (void *)BPF_CORE_READ(packet, next);
	}
}

/* Lists the connections of every process, for user space to join. It reads none of their data. */
SEC("?iter/task_file")
int list_socket_ends(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	__u64 socket = task && context->file ? socket_of_file(task_file(task, context->fd)) : 0;

	if (!socket || !task || !(is_unix(socket) || is_tcp(socket)))
		return 0;

	__u32 role = socket_role(socket);
	struct socket_end end;

	__builtin_memset(&end, 0, sizeof(end));
	end.pid = process_id(task);
	end.is_traced = thread_of(task);
	if (role == ROLE_LISTENER)
		write_queued_ends(context, &end, socket);
	if (!is_counted_role(role))
		return 0;
	end.inode = socket_inode(socket);
	end.is_served = role == ROLE_ACCEPTED;

	const struct connection *connection = known_connection(socket, end.inode);

	if (connection) {
		end.endpoint = connection->endpoint;
		end.is_ours = connection->is_ours;
		end.is_owed_answer = is_owed_answer(&connection->turns);
	}
	write_end(context, &end, socket);
	return 0;
}

static __always_inline int note_file_lock(int result)
{
	if (result == LOCK_IS_DEFERRED && traced_thread(bpf_get_current_task_btf()))
		__sync_fetch_and_add(&thread_counts.lock_waits, 1);
	return 0;
}

SEC("?tp_btf/flock_lock_inode")
int on_flock(__u64 *arguments)
{
	return note_file_lock((int)arguments[2]);
}

SEC("?tp_btf/posix_lock_inode")
int on_posix_lock(__u64 *arguments)
{
	return note_file_lock((int)arguments[2]);
}
