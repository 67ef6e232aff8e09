/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The hooks on sockets. Linux 6.4 has tracepoints for the arrival of data, for reads and for sends.
 * Before that, the exits of system calls stand in for the last two, and TCP's own coarse clock for
 * the first. TCP tells of its closing on every kernel.
 */
#pragma once

#include "bpf/hook_cost.h"
#include "bpf/message_bytes.h"
#include "bpf/requests.h"

enum {
	RECEIVE_PEEKS = 2,	 /* MSG_PEEK */
	RECEIVE_ERRORS = 0x2000, /* MSG_ERRQUEUE */
	BROKEN_PIPE = 32,
	SHUT_BOTH_WAYS = 3,
};

/* Plain loads, which cost far less than socket_inode(). */
static __always_inline __u64 inode_of_argument(const struct sock *socket)
{
	if (bpf_core_field_exists(socket->sk_ino))
		return socket->sk_socket ? socket->sk_ino : 0;
	return socket->sk_socket->file->f_inode->i_ino;
}

/* Likewise for served_key(), where that is a port. */
static __always_inline __u64 served_key_of_argument(const struct sock *socket)
{
	const struct sock_common *common = &socket->__sk_common;

	if (common->skc_family == FAMILY_UNIX)
		return served_key(address_of(socket));
	return port_key(bpf_core_field_exists(common->skc_net.net) ? address_of(common->skc_net.net)
								   : 0,
			common->skc_num);
}

/* A read has found the end, or a send a broken pipe. TCP tells sooner that a client has left. */
__noinline int note_peer_gone(__u64 socket, __u64 inode)
{
	struct connection *connection = known_connection(socket, inode);
	__u64 now = bpf_ktime_get_ns();

	if (!connection || now >= control.end_ns ||
	    (connection->turns.is_served && !is_unix(socket)))
		return 0;
	/* The time that its last message lay unread is no time that the client is known to have
	 * waited. */
	if (connection->turns.is_served && connection->turns.phase == PHASE_ASKED)
		now -= time_between(connection->turns.last_ns, connection->read_ns);
	return close_connection(connection, false, now);
}

static __always_inline const struct pt_regs___syscall *registers_of(struct task_struct *task)
{
	return (void *)bpf_task_pt_regs(task);
}

/* Returns the running thread, with the part that it has just moved. NULL if it is not traced. */
static __always_inline struct thread *thread_with_part(struct task_struct *task, __u32 bytes,
						       bool leaves_unread)
{
	struct thread *thread = traced_thread(task);

	if (!thread)
		return NULL;
	__builtin_memset(&thread->part, 0, sizeof(thread->part));
	__builtin_memset(&thread->outcome, 0, sizeof(thread->outcome));
	thread->part.bytes = bytes;
	thread->part.leaves_unread = leaves_unread;
	find_source(&thread->part, registers_of(task));
	return thread;
}

/* Untraced programs pay for this only while a callee is looked for. */
static __always_inline bool may_be_callee(struct task_struct *task)
{
	return settings.follows && RARELY(control.seeks_callees) && !thread_of(task);
}

SOCKET_HOOK("?tp_btf/sock_recv_length", on_receive)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct sock *socket = (void *)arguments[0];
	int bytes = (int)arguments[1];

	if (may_be_callee(task))
		return look_for_callee(address_of(socket));
	if (!task->bpf_storage || bytes < 0 || arguments[2] & (RECEIVE_PEEKS | RECEIVE_ERRORS))
		return 0;
	if (!bytes) {
		note_peer_gone(address_of(socket), inode_of_argument(socket));
		return 0;
	}
	note_received(thread_with_part(task, bytes, socket->sk_receive_queue.qlen),
		      address_of(socket), inode_of_argument(socket));
	return 0;
}

SOCKET_HOOK("?tp_btf/sock_send_length", on_send)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct sock *socket = (void *)arguments[0];
	int bytes = (int)arguments[1];

	if (may_be_callee(task))
		return look_for_callee(address_of(socket));
	if (!task->bpf_storage)
		return 0;
	if (bytes == -BROKEN_PIPE)
		note_peer_gone(address_of(socket), inode_of_argument(socket));
	if (bytes <= 0)
		return 0;
	note_sent(thread_with_part(task, bytes, socket->sk_receive_queue.qlen), address_of(socket),
		  inode_of_argument(socket));
	return 0;
}

/* splice() reads past sock_recv_length. This fires at the end of any read of TCP, even of nothing.
 */
SOCKET_HOOK("?tp_btf/tcp_rcv_space_adjust", on_spliced_read)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct sock *argument = (void *)arguments[0];

	if (!task->bpf_storage || syscall_number(registers_of(task)) != __NR_splice)
		return 0;

	__u64 socket = address_of(argument), inode = inode_of_argument(argument);
	const struct connection *connection = known_connection(socket, inode);
	bool is_first = !connection && TCP_FIELD(socket, data_segs_in);

	if (is_first || (connection && connection->arrived_ns))
		note_received(thread_with_part(task, 1, argument->sk_receive_queue.qlen), socket,
			      inode);
	return 0;
}

/* For a socket that no traced thread has used yet. NULL if the table is full. */
static __always_inline struct connection *await_accept(__u64 socket, struct connection *earlier)
{
	if (earlier)
		retire_connection(earlier, bpf_ktime_get_ns());
	return store_blank_connection(socket);
}

/* Fires for every socket of the machine, in the sender or in an interrupt. */
SOCKET_HOOK("?tp_btf/sk_data_ready", on_arrival)
{
	const struct sock *argument = (void *)arguments[0];
	__u8 state = argument->__sk_common.skc_state;

	/* The peer's closing makes a socket ready too. Datagram sockets are in the state CLOSE. */
	if (state != TCP_ESTABLISHED && state != TCP_CLOSE && state != TCP_FIN_WAIT1 &&
	    state != TCP_FIN_WAIT2)
		return 0;

	__u64 socket = address_of(argument);
	struct connection *connection = *may_be_key(socket) ? connection_at(socket) : NULL;
	bool is_known = connection &&
			(!connection->inode || connection->inode == inode_of_argument(argument));

	if (!is_known) {
		if (!is_served_key(served_key_of_argument(argument)))
			return 0;
		connection = await_accept(socket, connection);
	}
	if (!connection)
		return 0;

	__u64 now = bpf_ktime_get_ns();

	if (!connection->arrived_ns)
		connection->first_arrived_ns = now;
	connection->arrived_ns = now;
	return 0;
}

/* A client has closed, and the program has yet to read its request, or even to accept it. */
__noinline int note_closed_unread(__u64 socket, __u64 now)
{
	struct connection *connection = connection_at(socket);

	if (!connection || (connection->inode && connection->inode != socket_inode(socket))) {
		if (!is_served_key(served_key(socket)) || socket_role(socket) != ROLE_ACCEPTED)
			return 0;
		connection = await_accept(socket, connection);
	}
	if (!connection || (connection->inode && !connection->turns.is_served))
		return 0;
	if (!connection->inode) {
		connection->role = ROLE_ACCEPTED;
		connection->counting = control.windows.counting;
		connection->is_followed = has_followed_listener(socket);
		choose_endpoint(connection, socket);
		connection->turns.is_served = true;
		connection->turns.was_answered = TCP_FIELD(socket, data_segs_out);
	}
	if (!connection->arrived_ns)
		connection->first_arrived_ns = connection->arrived_ns =
			time_of_tick(tick_last_received(socket), now);
	connection->was_closed_unread = true;
	return 0;
}

/* In the thread that connects. */
__noinline int note_connecting(__u64 socket, __u64 now)
{
	struct thread *thread = traced_thread(bpf_get_current_task_btf());
	struct connection *call =
		thread ? connection_of(socket, socket_inode(socket), thread, FIRST_CONNECT) : NULL;

	if (!call || call->role != ROLE_CONNECTED)
		return 0;
	call->connecting_ns = now;
	return assign_call(call, thread, socket, 0);
}

__noinline int note_connected(__u64 socket, __u32 has_succeeded, __u64 now)
{
	/* A socket that is closed while it connects has lost its inode. */
	struct connection *call = connection_at(socket);

	if (!call || !call->connecting_ns)
		return 0;
	if (has_succeeded)
		publish_call(call, socket);
	return count_connect(call, socket, now);
}

/* Fires for every TCP socket of the machine. A reset goes straight to CLOSE, whoever sends it. */
SOCKET_HOOK("?tp_btf/inet_sock_set_state", on_tcp_state)
{
	const struct sock *argument = (void *)arguments[0];
	__u64 socket = address_of(argument), now = bpf_ktime_get_ns();
	int old = (int)arguments[1], new = (int)arguments[2];
	bool is_reset = new == TCP_CLOSE && (old == TCP_ESTABLISHED || old == TCP_CLOSE_WAIT);
	bool by_program = new == TCP_FIN_WAIT1 || new == TCP_LAST_ACK ||
			  (is_reset && argument->sk_shutdown == SHUT_BOTH_WAYS);
	bool by_peer = new == TCP_CLOSE_WAIT || (is_reset && !by_program);

	if (!settings.live && now < control.end_ns && argument->sk_protocol == PROTOCOL_TCP) {
		if (new == TCP_SYN_SENT)
			return note_connecting(socket, now);
		if (old == TCP_SYN_SENT && *may_be_key(socket))
			note_connected(socket, new == TCP_ESTABLISHED, now);
	}
	if (!(by_program || by_peer || new == TCP_CLOSE) || now >= control.end_ns)
		return 0;
	if (by_peer && old == TCP_ESTABLISHED && argument->sk_protocol == PROTOCOL_TCP &&
	    (*may_be_key(socket) || *may_be_key(served_key_of_argument(argument))) &&
	    has_unread_bytes(socket))
		note_closed_unread(socket, now);

	struct connection *connection = *may_be_key(socket) ? connection_at(socket) : NULL;

	if (!connection)
		return 0;
	if (connection->held_tick && connection->turns.is_served)
		count_held_answer(connection, socket, now);
	count_to_last_byte(connection, socket, now);
	if (by_program)
		count_unread_request(connection, now);

	bool is_still_held = connection->inode && connection->inode == socket_inode(socket);
	/* A read or a send may be under way, and its hook comes after it. */
	bool is_premature = is_still_held &&
			    (connection->turns.is_served ? has_unseen_send(connection, socket)
							 : is_owed_answer(&connection->turns) ||
								   has_unread_bytes(socket));

	if (by_program || (by_peer && !is_premature))
		close_connection(connection, by_program, now);

	/* After the peer's reset, the program may still hold its request. */
	bool is_still_needed = is_still_held && !by_program &&
			       (by_peer || has_unread_bytes(socket) ||
				(is_premature && !connection->turns.is_served));

	if (new == TCP_CLOSE && !is_still_needed) {
		count_unread_request(connection, now);
		delete_connection(socket);
	}
	return 0;
}

enum transfer {
	TRANSFER_NONE,
	TRANSFER_IN,
	TRANSFER_OUT,
	TRANSFER_SPLICE, /* from its first argument to its third */
};

static __always_inline enum transfer transfer_of(const struct pt_regs___syscall *registers)
{
	switch (syscall_number(registers)) {
	case __NR_read:
	case __NR_readv:
	case __NR_recvmmsg:
		return TRANSFER_IN;
	case __NR_recvfrom:
		return fourth_argument(registers) & RECEIVE_PEEKS ? TRANSFER_NONE : TRANSFER_IN;
	case __NR_recvmsg:
		return syscall_of(registers).third & RECEIVE_PEEKS ? TRANSFER_NONE : TRANSFER_IN;
	case __NR_write:
	case __NR_writev:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_sendfile:
		return TRANSFER_OUT;
	case __NR_splice:
		return TRANSFER_SPLICE;
	default:
		return TRANSFER_NONE;
	}
}

SOCKET_HOOK("?tp_btf/sys_exit", on_transfer)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs___syscall *registers = (void *)arguments[0];
	__s64 bytes = (__s64)arguments[1];

	if ((!task->bpf_storage && !may_be_callee(task)) || (bytes < 0 && bytes != -BROKEN_PIPE))
		return 0;

	enum transfer transfer = transfer_of(registers);

	if (!transfer)
		return 0;

	struct syscall call = syscall_of(registers);
	__u64 socket = socket_of_file(task_file(task, call.first));

	if (transfer == TRANSFER_SPLICE && !socket) {
		socket = socket_of_file(task_file(task, call.third));
		transfer = TRANSFER_OUT;
	}
	if (!socket)
		return 0;
	if (may_be_callee(task))
		return look_for_callee(socket);
	if (bytes <= 0) {
		if (bytes || transfer != TRANSFER_OUT)
			note_peer_gone(socket, socket_inode(socket));
		return 0;
	}

	struct thread *thread = thread_with_part(task, bytes, socket_queue_length(socket));

	if (transfer == TRANSFER_OUT)
		note_sent(thread, socket, socket_inode(socket));
	else
		note_received(thread, socket, socket_inode(socket));
	return 0;
}

__noinline int end_connection(struct connection *connection, __u64 socket)
{
	struct outcome outcome = {};

	if (!connection)
		return 0;
	if (!connection->inode || connection->inode != socket_inode(socket)) {
		retire_connection(connection, control.end_ns);
		return 0;
	}
	struct endpoint_totals *totals = totals_for(connection);

	if (totals && is_owed_answer(&connection->turns))
		count_joined_at_end(connection, totals);
	count_connect(connection, socket, control.end_ns);
	if (connection->held_tick && connection->turns.is_served)
		count_held_answer(connection, socket, control.end_ns);
	count_to_last_byte(connection, socket, bpf_ktime_get_ns());
	count_unread_request(connection, control.end_ns);
	turns_end(&connection->turns, control.end_ns, connection->is_draining, &outcome);
	return count_outcome(connection, &outcome, exchange_id(connection), control.end_ns);
}

static long end_each(void *map, const __u64 *socket, struct connection *connection, void *unused)
{
	end_connection(connection, *socket);
	return 0;
}

/* After the end: counts the streams that go on, and the sockets that were closed unseen. */
SEC("?syscall")
int end_connections(void *context)
{
	bpf_for_each_map_elem(&connections, end_each, NULL, 0);
	return 0;
}
