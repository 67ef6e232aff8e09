/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Puts what bpf/shared/turns.h concludes into the totals, and deals with a connection's two ends.
 */
#pragma once

#include "bpf/joins.h"
#include "bpf/network.h"
#include "bpf/request_waits.h"

static __always_inline void take_back_exchange(struct connection *connection,
					       struct endpoint_totals *totals)
{
	if (!connection->counted_ns)
		return;
	count_exchange(totals, connection->counted_ns, connection->counted_queued_ns, -1);
	ADD(totals->for_requests_ns, -connection->counted_for_request_ns);
	count_joined(totals, connection->counted_joined_ns, -1);
	connection->counted_ns = connection->counted_for_request_ns = 0;
}

/* The port learns from it, since a call's first moments always look like a request's. */
static __always_inline void attribute_call(struct connection *call, struct endpoint_totals *totals,
					   __u64 earlier_ns)
{
	bool belongs = call_belongs_to_request(call);

	call->counted_joined_ns = joined_time(call, call->counted_ns,
					      call->turns.exchange.opened_ns + call->counted_ns);
	count_joined(totals, call->counted_joined_ns, 1);
	/* A proxy has answered its client by the time that the reply's closing record comes. */
	if (!belongs && earlier_ns) {
		call->counted_for_request_ns = earlier_ns;
		ADD(totals->for_requests_ns, earlier_ns);
		return;
	}
	if (call->for_request.socket && endpoint_at(call->endpoint)->outlives_requests == belongs)
		endpoint_at(call->endpoint)->outlives_requests = !belongs;
	if (!belongs)
		return;
	call->counted_for_request_ns = call->counted_ns;
	ADD(totals->for_requests_ns, call->counted_ns);
}

/* Its pauses were taken for those of a slow answer. */
__noinline int mark_stream_pause(__u64 stack, __u64 ns)
{
	struct sum_key key = { .stack = stack, .flags = SUM_IN_STREAM };
	struct sum sum = { .count = 1, .weight_ns = ns };

	if (stack)
		add_to_sum(&key, &sum);
	return 0;
}

/* These are rare, so they stay out of the usual path. */
__noinline int count_other_endings(struct connection *connection, const struct outcome *outcome,
				   __u64 now)
{
	struct endpoint_totals *totals = connection ? totals_for(connection) : NULL;

	if (!connection || !outcome || !totals)
		return 0;
	ADD(totals->errors, outcome->is_error);
	ADD(totals->upload_ns, outcome->upload_ns);
	if (outcome->uncounted)
		count_uncounted(connection->endpoint, outcome->uncounted);
	ADD(totals->streams, outcome->stream_ns != 0);
	for (int i = 0; outcome->stream_ns && i < PAUSED_STACKS; i++)
		mark_stream_pause(connection->paused_stacks[i], outcome->stream_ns);
	if (!outcome->unanswered_ns)
		return 0;
	ADD(totals->unanswered, 1);
	ADD(totals->unanswered_ns, outcome->unanswered_ns);
	count_joined(totals, joined_time(connection, outcome->unanswered_ns, now), 1);
	if (connection->role == ROLE_ACCEPTED && connection->turns.closed_by == CLIENT)
		note_client_left(endpoint_at(connection->endpoint), connection->turns.closed_ns);
	if (connection->role == ROLE_ACCEPTED)
		requests_of_process(connection->pid)->gave_up_ns = now;
	else if (call_belongs_to_request(connection))
		ADD(totals->for_requests_ns, outcome->unanswered_ns);
	return 0;
}

/* `id` is that of the exchange before the event. */
__noinline int count_outcome(struct connection *connection, const struct outcome *outcome, __u64 id,
			     __u64 now)
{
	if (!connection || !outcome || !is_counted_role(connection->role))
		return 0;

	bool has_other_ending = outcome->unanswered_ns | outcome->stream_ns | outcome->upload_ns |
				outcome->uncounted | outcome->is_error;
	__u64 earlier_ns = outcome->takes_back ? connection->counted_for_request_ns : 0;
	bool changes_count = outcome->takes_back || outcome->latency_ns;
	struct endpoint_totals *totals = changes_count ? totals_for(connection) : NULL;

	if (totals) {
		if (RARELY(!outcome->latency_ns) && connection->counted_ns)
			revise_slow_request(id, 0);
		if (outcome->takes_back)
			take_back_exchange(connection, totals);
		connection->counted_ns = connection->counted_for_request_ns = 0;
	}
	if (now < control.start_ns)
		return 0;
	if (totals && outcome->latency_ns) {
		connection->counted_ns = outcome->latency_ns;
		/* A call's queue is the peer's. */
		connection->counted_queued_ns =
			connection->turns.is_served ? outcome->queued_ns : 0;
		count_exchange(totals, connection->counted_ns, connection->counted_queued_ns, 1);
		if (connection->role == ROLE_CONNECTED)
			attribute_call(connection, totals, earlier_ns);
	}
	if (RARELY(has_other_ending))
		count_other_endings(connection, outcome, now);
	return 0;
}

/* A send returns once its bytes are in the socket. TCP knows when the last of them left. */
__noinline int count_to_last_byte(struct connection *connection, __u64 socket, __u64 now)
{
	struct outcome outcome = {};

	if (!connection || !connection->is_draining)
		return 0;
	connection->is_draining = has_unsent_bytes(socket);
	turns_extend(&connection->turns, time_of_tick(TCP_FIELD(socket, lsndtime), now), &outcome);
	if (outcome.latency_ns)
		revise_slow_request(exchange_id(connection), outcome.latency_ns);
	return count_outcome(connection, &outcome, exchange_id(connection), now);
}

/* So does an answer that Nagle's algorithm held back. */
__noinline int count_held_answer(struct connection *request, __u64 socket, __u64 now)
{
	struct endpoint_totals *totals = request ? totals_for(request) : NULL;
	struct outcome outcome = {};

	if (!request || !totals)
		return 0;

	__u64 ns = take_held_time(request, socket), earlier_ns = request->counted_ns;

	if (!ns || !earlier_ns || request->is_draining)
		return 0;
	turns_extend(&request->turns, request->sent_ns + ns < now ? request->sent_ns + ns : now,
		     &outcome);
	if (!outcome.latency_ns)
		return 0;
	ADD(totals->nagle_ns, time_between(earlier_ns, outcome.latency_ns));
	revise_slow_request(exchange_id(request), outcome.latency_ns);
	return count_outcome(request, &outcome, exchange_id(request), now);
}

/* A client has sent something and left, and the program never read it. */
__noinline int count_unread_request(struct connection *connection, __u64 now)
{
	struct outcome outcome = {};

	if (!connection || !connection->was_closed_unread)
		return 0;
	connection->was_closed_unread = false;
	turns_leave_unread(&connection->turns, connection->arrived_ns, &outcome);
	return count_outcome(connection, &outcome, exchange_id(connection), now);
}

__noinline int close_connection(struct connection *connection, __u32 by_program, __u64 now)
{
	struct outcome outcome = {};

	if (!connection)
		return 0;

	bool by_server = connection->turns.is_served == !!by_program;

	turns_close(&connection->turns, by_server ? SERVER : CLIENT, now, &outcome);
	return count_outcome(connection, &outcome, exchange_id(connection), now);
}

/* For an exchange that is owed an answer at the end. Returns its time within the recording. */
static __always_inline __u64 count_joined_at_end(const struct connection *connection,
						 struct endpoint_totals *totals)
{
	__u64 open_ns = recorded_time(connection->turns.exchange.opened_ns, control.end_ns);

	count_joined(totals, joined_time(connection, open_ns, control.end_ns), 1);
	return open_ns;
}

/* It was open when the recording ended, and has been closed since. */
__noinline int end_outliving_connection(struct connection *connection)
{
	struct endpoint_totals *totals = connection ? totals_for(connection) : NULL;

	if (!connection || !totals || !is_counted_role(connection->role) ||
	    !is_owed_answer(&connection->turns))
		return 0;

	__u64 open_ns = count_joined_at_end(connection, totals);

	if (connection->was_listed_at_end || !has_yet_to_be_counted(&connection->turns))
		return 0;
	ADD(totals->open, 1);
	ADD(totals->open_ns, open_ns);
	if (!connection->turns.is_served && call_belongs_to_request(connection))
		ADD(totals->for_requests_ns, open_ns);
	return 0;
}

/* For a socket that the program has closed, perhaps unseen. */
static __always_inline void retire_connection(struct connection *connection, __u64 now)
{
	__u64 closed_ns = connection->read_ns > connection->sent_ns ? connection->read_ns
								    : connection->sent_ns;

	if (connection->was_listed_at_end || connection->seen_open_ns >= control.end_ns) {
		end_outliving_connection(connection);
		return;
	}
	if (connection->seen_open_ns > closed_ns)
		closed_ns = connection->seen_open_ns;
	count_unread_request(connection, now);
	if (connection->was_used)
		close_connection(connection, true, closed_ns);
}

/* Whether a connection has had traffic before the read, or the send, that it has just had. */
static __always_inline bool has_past(__u64 socket, bool is_read)
{
	if (internet_protocol(socket) != PROTOCOL_TCP)
		return is_unix(socket); /* which does not say */
	return is_read ? TCP_FIELD(socket, data_segs_out) : TCP_FIELD(socket, data_segs_in);
}

enum first_use {
	FIRST_SEND,
	FIRST_READ,
	FIRST_CONNECT,
};

__noinline int add_connection(__u64 socket, __u64 inode, const struct thread *thread, __u32 use)
{
	if (!thread)
		return 0;

	struct connection *connection = connection_at(socket);
	/* What is left to read on a closed socket has been dealt with, and it has lost its port. */
	__u32 role =
		use != FIRST_CONNECT && is_closed_tcp(socket) ? ROLE_OTHER : socket_role(socket);
	__u32 pid = thread->pid, caller = caller_of(pid);
	__u32 owner =
		(role == ROLE_CONNECTED ? caller : 0) | (thread->is_followed ? OWNER_FOLLOWED : 0);
	__u32 endpoint = is_counted_role(role)
				 ? endpoint_of_socket(socket, role == ROLE_ACCEPTED, pid, owner)
				 : 0;

	/* One without an inode holds the time at which this socket's first data arrived. */
	if (!connection || connection->inode) {
		if (connection)
			retire_connection(connection, bpf_ktime_get_ns());
		connection = store_blank_connection(socket);
	}
	if (!connection) {
		COUNT(connections_full, 1);
		return is_counted_role(role) ? count_uncounted(endpoint, UNCOUNTED_TABLE_FULL) : 0;
	}
	connection->inode = inode;
	connection->pid = pid;
	connection->role = role;
	if (role == ROLE_ACCEPTED && !is_unix(socket))
		connection->seen_write_seq = TCP_FIELD(socket, write_seq);
	connection->endpoint = endpoint;
	connection->caller = caller;
	connection->is_followed = thread->is_followed;
	connection->counting = control.windows.counting;
	connection->has_missed_turns = control.windows.opened_ns && use == FIRST_SEND;
	connection->turns.is_served = role != ROLE_CONNECTED;
	connection->turns.has_unknown_past = has_past(socket, use == FIRST_READ);
	if (role == ROLE_ACCEPTED && thread->is_followed)
		watch_listener(socket, true);
	if (role != ROLE_CONNECTED || use == FIRST_CONNECT)
		return 0;
	if (is_tcp(socket))
		note_socket_totals(connection, socket);
	return publish_call(connection, socket);
}

static __always_inline struct connection *
connection_of(__u64 socket, __u64 inode, const struct thread *thread, enum first_use use)
{
	struct connection *connection = known_connection(socket, inode);

	if (USUALLY(connection) || !inode)
		return connection;
	add_connection(socket, inode, thread, use);
	return known_connection(socket, inode);
}
