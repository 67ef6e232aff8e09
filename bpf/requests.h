/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Requests and calls, told from the turns that the two ends of a socket take. No payload is read.
 *
 *     data arrives      the program reads it           it sends
 *          |-- queued --|-- the reader holds a request --|
 *          |----------------- latency -------------------|
 *
 * On a socket that the program connected, a send begins a call and the next data ends it.
 * Linux 6.4 has tracepoints for all three moments. Before that, the exits of system calls stand in
 * for the last two, and TCP's own coarse clock for the first.
 */
#pragma once

#include "bpf/connections.h"
#include "bpf/holders.h"

enum {
	RECEIVE_PEEKS = 2, /* MSG_PEEK */
	/* A request that was queued for this long was held up by what its reader did meanwhile. */
	LONG_QUEUE_NS = 1000000,
	LEAST_PAUSE_NS = 1000000,
	PROMPT_REQUEST_NS = 50000000,
	STREAM_PAUSES = 4,
	LEAST_CLIENT_HELLO_BYTES = 100,
	MOST_FINISHED_BYTES = 160,
	MOST_ALERT_BYTES = 31,
};

/*
 * The sizes of a TLS client's second flight: Finished in 1.3, with or without ChangeCipherSpec and
 * for either hash; and in 1.2 with the key exchange for X25519, P-256 or P-384, and either cipher.
 */
static __always_inline bool is_size_of_finished(__u32 bytes)
{
	return bytes == 58 || bytes == 64 || bytes == 74 || bytes == 80 || bytes == 85 ||
	       bytes == 93 || bytes == 118 || bytes == 126 || bytes == 150 || bytes == 158;
}

static __always_inline struct endpoint_record *
endpoint_of_connection(const struct connection *connection)
{
	__u64 index = connection->endpoint;

	barrier_var(index);
	return &endpoints[index % MAX_ENDPOINTS];
}

/* Finished can arrive together with the request, so a port's other connections have a say. */
static __always_inline bool port_speaks_tls(const struct endpoint_record *endpoint)
{
	return endpoint->handshakes > 1 && endpoint->handshakes * 4 > endpoint->second_exchanges;
}

static __always_inline void take_back_request(struct connection *connection)
{
	if (connection->counted_ns)
		count_exchange(connection->endpoint, connection->counted_ns,
			       connection->counted_queued_ns, -1);
	connection->counted_ns = 0;
}

static __always_inline void count_request(struct connection *connection, __u64 ns)
{
	connection->counted_ns = ns ?: 1;
	count_exchange(connection->endpoint, connection->counted_ns, connection->counted_queued_ns,
		       1);
}

/* Call when the second message of a connection is whole. If it is TLS, the first was no request. */
static __always_inline void look_for_handshake(struct connection *connection)
{
	struct endpoint_record *endpoint = endpoint_of_connection(connection);

	if (connection->is_tls || connection->first_bytes < LEAST_CLIENT_HELLO_BYTES ||
	    !is_size_of_finished(connection->bytes))
		return;
	endpoint->handshakes++;
	connection->is_tls = true;

	take_back_request(connection);
}

static __always_inline bool is_part_of_tls(struct connection *connection)
{
	struct endpoint_record *endpoint = endpoint_of_connection(connection);

	if (connection->exchanges == 0) {
		connection->first_bytes = connection->bytes;
		return connection->is_tls = port_speaks_tls(endpoint);
	}
	if (connection->exchanges == 1 && !connection->is_tls) {
		endpoint->second_exchanges++;
		look_for_handshake(connection);
	}
	return connection->is_tls &&
	       connection->bytes <=
		       (connection->exchanges == 1 ? MOST_FINISHED_BYTES : MOST_ALERT_BYTES);
}

static __always_inline __u64 arrival_time(const struct connection *connection, __u64 socket,
					  __u64 now)
{
	if (connection->arrived_ns)
		return connection->arrived_ns < now ? connection->arrived_ns : now;
	if (settings.times_arrivals && connection->opened_ns)
		return 0; /* this is the rest of what came before */
	return internet_protocol(socket) == PROTOCOL_TCP
		       ? time_of_tick(tick_last_received(socket), now)
		       : now;
}

/* While a client is still sending, nobody waits for an answer, so each part starts the clock anew.
 */
static __always_inline void receive_request(struct connection *connection, struct thread *thread,
					    __u64 socket, __u32 bytes, __u64 now)
{
	__u64 arrival = arrival_time(connection, socket, now);
	bool is_more = connection->opened_ns;

	if (!is_more || arrival > connection->read_ns) {
		if (is_more && connection->exchanges == 1 && !connection->is_tls)
			look_for_handshake(connection);
		if (!is_more)
			connection->bytes = 0;
		connection->opened_ns = arrival;
		connection->read_ns = now;
		connection->unanswered += connection->unanswered < ONE_WAY_MESSAGES;
		if (thread->polls_for_work && now - arrival >= LONG_QUEUE_NS)
			mark_recent_waits(arrival, false, SUM_HELD_UP_REQUEST);
	}
	connection->bytes += bytes;
	connection->pid = thread->pid;
	if (is_more && connection->reader == thread->serial)
		return;
	connection->reader = thread->serial;
	remember_request(&thread->requests, socket);
	remember_request(requests_of_process(thread->pid), socket);
}

static __always_inline void answer_request(struct connection *connection, struct thread *thread,
					   __u64 now)
{
	struct endpoint_totals *totals = totals_of(connection->endpoint);
	__u64 ns = now - connection->opened_ns,
	      queued_ns = connection->read_ns - connection->opened_ns;
	bool is_handshake = is_part_of_tls(connection);

	connection->counted_ns = connection->pauses = 0;
	if (!connection->exchanges)
		connection->began_ns = connection->opened_ns;
	if (!connection->exchanges && totals && is_recording(now)) {
		__sync_fetch_and_add(&totals->connections, 1);
		__sync_fetch_and_add(&totals->connections_queued_ns, queued_ns);
	}
	connection->exchanges += connection->exchanges < 0xff;
	if (is_handshake)
		return;
	/* A client that connects for a request waits through the handshake too, unlike a pool. */
	if (connection->is_tls && connection->began_ns &&
	    (__s64)(connection->opened_ns - connection->sent_ns) < PROMPT_REQUEST_NS) {
		ns += connection->opened_ns - connection->began_ns;
		queued_ns += connection->opened_ns - connection->began_ns;
	}
	if (connection->is_tls)
		connection->began_ns = 0;
	connection->first_answer_ns = ns;
	connection->counted_queued_ns = queued_ns;
	if (!is_recording(now))
		return;
	count_request(connection, connection->first_answer_ns);
	if (recent_wait(&thread->history, 0)->began_ns >= connection->read_ns)
		file_waits_by_latency(connection->read_ns, connection->first_answer_ns);
}

/* More of an answer that was begun early. One that pauses again and again is a stream. */
static __always_inline void continue_answer(struct connection *connection, struct thread *thread,
					    __u64 now)
{
	struct endpoint_totals *totals = totals_of(connection->endpoint);
	__u64 gap_ns = now - connection->sent_ns, ns = connection->counted_ns + gap_ns;

	if (!connection->counted_ns || connection->pauses > STREAM_PAUSES || !totals)
		return;
	if (gap_ns >= LEAST_PAUSE_NS) {
		/* Otherwise the server had finished with the request, and now pushes news. */
		if (connection->answerer != thread->serial ||
		    connection->reader != thread->serial ||
		    thread->rested_ns > connection->sent_ns) {
			connection->pauses = STREAM_PAUSES + 1;
			return;
		}
		bool is_stream = ++connection->pauses == STREAM_PAUSES;

		mark_recent_waits(connection->sent_ns, true,
				  is_stream ? SUM_IN_STREAM : SUM_HELD_UP_REQUEST);
		if (is_stream) {
			__sync_fetch_and_add(&totals->streams, 1);
			connection->pauses++;
			ns = connection->first_answer_ns;
		}
	}
	take_back_request(connection);
	count_request(connection, ns);
}

static __always_inline void send_answer(struct connection *connection, struct thread *thread,
					__u64 socket, __u64 now)
{
	bool is_counted = connection->role == ROLE_ACCEPTED;

	if (connection->opened_ns) {
		if (connection->reader != thread->serial) {
			thread->answers_for_others = true;
			mark_recent_waits(connection->reader ? connection->read_ns : 0, true,
					  SUM_HELD_UP_REQUEST);
		}
		if (is_counted)
			answer_request(connection, thread, now);
		connection->opened_ns = connection->unanswered = 0;
		thread->watches_many |= thread->has_answered && thread->last_answered != socket;
		thread->last_answered = socket;
		connection->was_answered = thread->has_answered = true;
		forget_request(&thread->requests, socket);
		forget_request(requests_of_process(thread->pid), socket);
	} else if (connection->was_used) {
		continue_answer(connection, thread, now);
	} else if (is_unix(socket) && recent_wait(&thread->history, 0)->began_ns == LONG_AGO) {
		/* It answers a request from before the recording, of which nothing else tells. */
		mark_recent_waits(0, true, SUM_HELD_UP_REQUEST);
	}
	connection->answerer = thread->serial;
}

static __always_inline void send_call(struct connection *connection, struct thread *thread,
				      __u64 socket, __u64 now)
{
	if (connection->opened_ns && now - connection->sent_ns >= LEAST_PAUSE_NS)
		connection->unanswered += connection->unanswered < ONE_WAY_MESSAGES;
	if (!connection->opened_ns)
		connection->for_request = process_has_open_request(thread->pid);
	connection->opened_ns = now;
	thread->last_call = socket;
}

static __always_inline void receive_reply(struct connection *connection,
					  const struct thread *thread, __u64 now)
{
	struct endpoint_totals *totals = totals_of(connection->endpoint);
	/* A quick peer can reply before the send has returned. */
	__u64 arrival = connection->arrived_ns ?: now;
	__u64 ns = arrival > connection->opened_ns ? arrival - connection->opened_ns : 1;

	if (connection->opened_ns && totals && is_recording(now)) {
		count_exchange(connection->endpoint, ns, 0, 1);
		if (connection->for_request && process_has_open_request(thread->pid))
			__sync_fetch_and_add(&totals->for_requests_ns, ns);
	}
	connection->was_answered |= connection->opened_ns != 0;
	connection->opened_ns = connection->unanswered = 0;
}

/* The running thread has received this many bytes, or only looked at them. */
static __always_inline int note_received(__u64 socket, __u64 inode, __u32 bytes)
{
	struct thread *thread = traced_thread(bpf_get_current_task_btf());
	struct connection *connection = thread ? connection_of(socket, inode, thread->pid) : NULL;

	if (!connection || connection->role == ROLE_OTHER)
		return 0;

	__u64 now = bpf_ktime_get_ns();

	if (connection->role == ROLE_CONNECTED) {
		receive_reply(connection, thread, now);
		connection->bytes = bytes;
	} else {
		receive_request(connection, thread, socket, bytes, now);
	}
	connection->arrived_ns = 0;
	connection->was_used = true;
	thread->last_read = socket;
	return 0;
}

static __always_inline int note_sent(__u64 socket, __u64 inode)
{
	struct thread *thread = traced_thread(bpf_get_current_task_btf());
	struct connection *connection = thread ? connection_of(socket, inode, thread->pid) : NULL;

	if (!connection || connection->role == ROLE_OTHER)
		return 0;

	__u64 now = bpf_ktime_get_ns();

	if (connection->role == ROLE_CONNECTED)
		send_call(connection, thread, socket, now);
	else
		send_answer(connection, thread, socket, now);
	connection->sent_ns = now;
	connection->was_used = true;
	return 0;
}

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
	return socket->__sk_common.skc_family == FAMILY_UNIX ? served_key(address_of(socket))
							     : socket->__sk_common.skc_num;
}

SEC("?tp_btf/sock_recv_length")
int on_receive(__u64 *arguments)
{
	const struct sock *socket = (void *)arguments[0];

	if ((int)arguments[1] > 0 && bpf_get_current_task_btf()->bpf_storage)
		note_received(address_of(socket), inode_of_argument(socket),
			      arguments[2] & RECEIVE_PEEKS ? 0 : arguments[1]);
	return 0;
}

SEC("?tp_btf/sock_send_length")
int on_send(__u64 *arguments)
{
	const struct sock *socket = (void *)arguments[0];

	if ((int)arguments[1] > 0 && bpf_get_current_task_btf()->bpf_storage)
		note_sent(address_of(socket), inode_of_argument(socket));
	return 0;
}

/* Fires for every socket of the machine, in the sender or in an interrupt. */
SEC("?tp_btf/sk_data_ready")
int on_arrival(__u64 *arguments)
{
	const struct sock *argument = (void *)arguments[0];

	if (argument->__sk_common.skc_state == TCP_LISTEN)
		return 0;

	__u64 socket = address_of(argument);
	struct connection *connection =
		*may_be_key(socket) ? bpf_map_lookup_elem(&connections, &socket) : NULL;

	if (connection &&
	    (!connection->inode || connection->inode == inode_of_argument(argument))) {
		connection->arrived_ns = bpf_ktime_get_ns();
		return 0;
	}

	__u64 key = served_key_of_argument(argument);

	if (*may_be_key(key) && bpf_map_lookup_elem(&endpoint_of, &key))
		store_connection(socket, &(struct connection){ .arrived_ns = bpf_ktime_get_ns() });
	return 0;
}

enum transfer {
	TRANSFER_NONE,
	TRANSFER_IN,
	TRANSFER_OUT,
	TRANSFER_OUT_THIRD, /* splice() names its output in its third argument */
};

static __always_inline enum transfer transfer_of(__u64 call)
{
	switch (call) {
	case __NR_read:
	case __NR_readv:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
		return TRANSFER_IN;
	case __NR_write:
	case __NR_writev:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_sendfile:
		return TRANSFER_OUT;
	case __NR_splice:
		return TRANSFER_OUT_THIRD;
	default:
		return TRANSFER_NONE;
	}
}

SEC("?tp_btf/sys_exit")
int on_transfer(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__s64 bytes = (__s64)arguments[1];
	enum transfer transfer = bytes > 0 && task->bpf_storage
					 ? transfer_of(syscall_number((void *)arguments[0]))
					 : TRANSFER_NONE;
	struct syscall call;

	if (!transfer)
		return 0;
	read_syscall(task, &call);

	__u64 socket = socket_of_file(
		task_file(task, transfer == TRANSFER_OUT_THIRD ? call.third : call.first));

	if (socket && transfer == TRANSFER_IN)
		note_received(socket, socket_inode(socket), bytes);
	else if (socket)
		note_sent(socket, socket_inode(socket));
	return 0;
}
