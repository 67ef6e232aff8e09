/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Connections as a poll sees them: see bpf/shared/windows.h. TCP counts its segments each way and
 * keeps the tick of the last, which tells who owes an answer, and since when.
 */
#pragma once

#include "bpf/polled_threads.h"
#include "bpf/requests.h"

enum {
	/* A long poll would keep a window open for good. */
	LONGEST_WINDOW_FOR_EXCHANGE_NS = 250000000,
};

static __u64 polled_sockets[MAX_POLLED_CONNECTIONS];
static __u32 polled_count;

static __always_inline bool must_see_end(const struct connection *connection)
{
	return connection->marked_ns ||
	       (connection->counting != NOT_COUNTED && is_owed_answer(&connection->turns) &&
		has_yet_to_be_counted(&connection->turns));
}

static __always_inline __u64 asked_since(const struct connection *connection)
{
	if (is_owed_answer(&connection->turns))
		return connection->turns.exchange.opened_ns;
	return connection->marked_ns;
}

static __always_inline void forget_turns(struct connection *connection)
{
	turns_skip_gap(&connection->turns);
	connection->arrived_ns = connection->marked_ns = connection->connecting_ns = 0;
	connection->counted_ns = connection->counted_for_request_ns = 0;
	connection->held_tick = 0;
	connection->is_draining = connection->was_closed_unread = false;
	connection->counting = NOT_COUNTED;
	connection->has_missed_turns = true;
	publish_socket(connection);
}

/* An exchange that was open has been answered in a gap. */
__noinline int count_unseen_answer(struct connection *connection, __u64 ended_ns)
{
	struct outcome outcome = {};

	if (!connection)
		return 0;

	__u64 opened_ns = asked_since(connection);
	struct slow_request_head head = { RECORD_SLOW_REQUEST, connection->reader,
					  exchange_id(connection), opened_ns,
					  .endpoint = connection->endpoint };

	head.latency_ns = outcome.latency_ns = time_between(opened_ns, ended_ns) ?: 1;
	/* Most of the time of one that lay unread was in the queue. */
	head.queued_ns = outcome.queued_ns =
		is_owed_answer(&connection->turns) ? connection->turns.exchange.queued_ns
						   : time_between(opened_ns, connection->polled_ns);
	connection->turns.exchange.opened_ns = opened_ns;
	count_outcome(connection, &outcome, head.id, ended_ns);
	if (connection->role == ROLE_ACCEPTED && !connection->is_followed &&
	    head.latency_ns >= control.slow_request_floor_ns)
		send_record(&head, sizeof(head), false);
	forget_turns(connection);
	return 0;
}

/* Under load, a message and the answer before it share a tick. TCP's delayed ACK still tells. */
__noinline int seems_asked(__u64 socket, __u32 is_served, __u64 now)
{
	bool owes_ack = TCP_FIELD(socket, rcv_wup) != TCP_FIELD(socket, rcv_nxt);

	if (unanswered_since(socket, is_served, now))
		return true;
	if (is_served)
		return owes_ack || socket_queue_length(socket);
	return !owes_ack && TCP_FIELD(socket, snd_una) != TCP_FIELD(socket, snd_nxt);
}

__noinline int mark_exchange(struct connection *connection, __u64 socket, __u64 now)
{
	if (!connection)
		return 0;

	struct turns *turns = &connection->turns;
	bool is_unread = turns->is_served && socket_queue_length(socket);
	__u64 asked_ns = time_of_tick(
		turns->is_served ? tick_last_received(socket) : TCP_FIELD(socket, lsndtime), now);

	if (is_owed_answer(turns))
		asked_ns = turns->exchange.opened_ns;
	else if (!is_unread && (!connection->has_missed_turns || turns->has_one_way_messages))
		return 0;
	if (now - asked_ns < MARKED_FROM_NS || turns->exchange.is_abandoned)
		return 0;
	connection->marked_ns = asked_ns;
	if (is_unread && !is_owed_answer(turns)) {
		connection->arrived_ns = connection->first_arrived_ns =
			connection->arrived_ns ?: asked_ns;
		if (connection->has_missed_turns)
			connection->counting = COUNTED_EXACTLY;
		return 0;
	}
	if (!is_owed_answer(turns))
		open_unseen_exchange(connection, socket, asked_ns);
	/* Its like on other new connections meet no poll, so it goes on standing for them. */
	if (!turns->exchange.is_counted && connection->listed_ns <= asked_ns + POLL_PERIOD_NS)
		connection->counting = COUNTED_EXACTLY;
	if (turns->is_served)
		return join_request(connection, socket);
	connection->for_request = requests_of_process(connection->pid)->open.newest;
	return 0;
}

static __always_inline void note_open_exchange(const struct connection *connection, __u64 now)
{
	if (now - asked_since(connection) >= LONGEST_WINDOW_FOR_EXCHANGE_NS)
		return;
	if (connection->counting == COUNTED_AS_SAMPLE)
		poll_results.open_samples++;
	else
		poll_results.open_stalls++;
}

/* In a gap, for an exchange whose end matters. Inline, since Linux 6.1 allows calls only eight
 * deep. */
static __always_inline int look_for_end(struct connection *connection, __u64 socket,
					__u32 new_answers, __u64 now)
{
	bool is_served = connection->turns.is_served;
	__u64 halfway_ns = (connection->polled_ns + now) / 2;
	__u32 tick = is_served ? TCP_FIELD(socket, lsndtime) : tick_last_received(socket);

	if (new_answers == 1)
		return count_unseen_answer(
			connection, within(time_of_tick(tick, now), connection->polled_ns, now));
	if (new_answers)
		return count_unseen_answer(connection, halfway_ns);
	if (SOCKET_FIELD(socket, __sk_common.skc_state) == TCP_ESTABLISHED)
		return 0;
	if (!is_owed_answer(&connection->turns))
		open_unseen_exchange(connection, socket, connection->marked_ns);
	close_connection(connection, false, halfway_ns);
	forget_turns(connection);
	return 0;
}

__noinline int poll_connection(__u32 index, __u64 now)
{
	__u64 place = index;

	barrier_var(place);
	if (place >= MAX_POLLED_CONNECTIONS || place >= polled_count)
		return false;

	__u64 socket = polled_sockets[place];
	struct connection *connection = connection_at(socket);

	if (!connection || !connection->listed_ns)
		return true;
	if (connection->inode != socket_inode(socket)) {
		if (control.windows.in_gap && must_see_end(connection))
			count_unseen_answer(connection, (connection->polled_ns + now) / 2);
		return true;
	}

	bool is_served = connection->turns.is_served;
	__u32 in = TCP_FIELD(socket, data_segs_in), out = TCP_FIELD(socket, data_segs_out);
	__u32 new_questions = (is_served ? in : out) - connection->questions;
	__u32 new_answers = (is_served ? out : in) - connection->answers;
	struct endpoint_totals *samples = new_answers ? samples_of(connection->endpoint) : NULL;

	connection->questions += new_questions;
	connection->answers += new_answers;
	if (samples)
		add_activity(&samples->segments, new_answers);
	if (control.windows.in_gap && must_see_end(connection))
		look_for_end(connection, socket, new_answers, now);
	if (new_questions || new_answers)
		connection->seems_asked = seems_asked(socket, is_served, now);
	if (connection->seems_asked && !connection->marked_ns && control.windows.is_over_budget)
		mark_exchange(connection, socket, now);
	if (connection->marked_ns)
		note_open_exchange(connection, now);
	connection->polled_ns = now;
	return true;
}

/* Returns whether there are more. */
__noinline int poll_row_of_connections(__u32 first, __u64 now)
{
	for (__u32 i = 0; i < TABLE_ROW; i++)
		if (!poll_connection(first + i, now))
			return false;
	return true;
}

SEC("?syscall")
int poll_connections(void *context)
{
	__u64 now = bpf_ktime_get_ns();

	compare_clocks(now);
	for (__u32 first = 0; first < MAX_POLLED_CONNECTIONS; first += TABLE_ROW)
		if (!poll_row_of_connections(first, now))
			break;
	return 0;
}

static __always_inline bool add_to_polled(struct connection *connection, __u64 socket, __u64 now)
{
	__u64 place = polled_count;

	barrier_var(place);
	if (place >= MAX_POLLED_CONNECTIONS || !is_counted_role(connection->role) ||
	    !has_requests(&connection->turns) || !is_tcp(socket))
		return false;
	polled_sockets[place] = socket;
	polled_count++;
	if (connection->listed_ns)
		return true;

	__u32 in = TCP_FIELD(socket, data_segs_in), out = TCP_FIELD(socket, data_segs_out);

	/* What was open before the budget ran out is counted exactly in any case. */
	connection->listed_ns =
		connection->counting == COUNTED_AS_SAMPLE ? now + POLL_PERIOD_NS * 2 : LONG_AGO;
	connection->polled_ns = now;
	connection->questions = connection->turns.is_served ? in : out;
	connection->answers = connection->turns.is_served ? out : in;
	connection->seems_asked = is_owed_answer(&connection->turns);
	return true;
}

__noinline int choose_connection(struct connection *connection, __u64 socket, __u64 now)
{
	if (!connection)
		return 0;

	bool is_open = connection->inode && connection->inode == socket_inode(socket);
	bool is_polled = is_open && add_to_polled(connection, socket, now);

	if (!is_polled)
		connection->listed_ns = 0;
	if (!control.windows.in_gap || (is_polled && must_see_end(connection)))
		return 0;
	if (is_open) {
		forget_turns(connection);
		return 0;
	}
	if (connection->inode && !connection->has_missed_turns)
		retire_connection(connection, now);
	delete_connection(socket);
	return 0;
}

DEFINE_CONNECTIONS_LOOP(choose_among_connections, choose_connection)

/* As a gap begins, it also forgets all but their open exchanges. */
SEC("?syscall")
int choose_polled_connections(void *context)
{
	polled_count = 0;
	choose_among_connections(bpf_ktime_get_ns());
	return 0;
}

__noinline int note_if_open_sample(const struct connection *connection, __u64 socket, __u64 now)
{
	if (connection && !connection->marked_ns && must_see_end(connection) &&
	    now - asked_since(connection) < LONGEST_WINDOW_FOR_EXCHANGE_NS &&
	    connection->inode == socket_inode(socket))
		poll_results.open_samples++;
	return 0;
}

DEFINE_CONNECTIONS_LOOP(note_open_samples, note_if_open_sample)

SEC("?syscall")
int count_open_samples(void *context)
{
	note_open_samples(bpf_ktime_get_ns());
	return 0;
}
