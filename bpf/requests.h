/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a thread's reads and sends mean: bpf/shared/turns.h tells the exchanges, and this ties them
 * to threads and their waits.
 */
#pragma once

#include "bpf/holders.h"
#include "bpf/outcomes.h"

enum {
	/* A request that was queued for this long was held up by what its reader did meanwhile. */
	LONG_QUEUE_NS = 1000000,
	/* A thread that sleeps less before it sends may be polling for work. */
	LEAST_HEARTBEAT_SLEEP_NS = 100000000,
};

static __always_inline __u64 arrival_time(const struct connection *connection, __u64 socket,
					  __u64 now)
{
	if (connection->arrived_ns)
		return connection->arrived_ns < now ? connection->arrived_ns : now;
	/* The rest of what came before. */
	if (connection->turns.left_unread && connection->turns.phase == PHASE_ASKED)
		return connection->turns.last_ns;
	if (connection->role == ROLE_ACCEPTED && internet_protocol(socket) == PROTOCOL_TCP)
		return time_of_tick(tick_last_received(socket), now);
	return now;
}

static __always_inline void count_new_connection(const struct connection *connection,
						 const struct part *part)
{
	struct endpoint_totals *totals = totals_for(connection);

	if (totals && is_recording(part->seen_ns)) {
		ADD(totals->connections, 1);
		ADD(totals->connections_queued_ns, part->seen_ns - part->ns);
	}
}

static __always_inline void hold_request(struct connection *connection, struct thread *thread,
					 __u64 socket)
{
	__u64 id = exchange_id(connection);

	finish_served_request(thread);
	if (thread->served.has_pending && !thread->holds_request)
		claim_pending_waits(&thread->served, ~0ULL >> 1);
	thread->holds_request = true;
	remember_request(&thread->requests, socket, id);
	/* Most of a WebSocket's messages get no answer, so they hold up no more than their reader.
	 */
	if (connection->turns.protocol != PROTOCOL_WEBSOCKET)
		remember_request(&requests_of_process(thread->pid)->open, socket, id);
	publish_requests(thread->pid, true);
}

/* Tells user space which service the thread belongs to. */
__noinline int note_served_port(struct thread *thread, __u32 port)
{
	if (!thread)
		return 0;

	struct process_requests *process = requests_of_process(thread->pid);
	__u16 *ports = thread->served_ports;

	if (process->serving_pid != thread->pid) {
		process->serving_pid = thread->pid;
		process->first_port = port;
	}
	for (int i = 1; i < SERVED_PORTS; i++)
		if (ports[i] == port)
			return 0;
	for (int i = SERVED_PORTS - 1; i > 0; i--)
		ports[i] = ports[i - 1];
	ports[0] = port;
	return 0;
}

__noinline int read_request(struct connection *connection, struct thread *thread,
			    const struct part *part, __u64 socket, __u32 opens)
{
	if (!connection || !thread || !part)
		return 0;

	bool is_new = !connection->turns.has_unknown_past || is_unix(socket);

	if (RARELY(thread->is_followed) && opens) {
		join_request(connection, socket);
		thread->holds_ours |= connection->is_ours;
	}
	thread->history.session = connection->inode;
	if (RARELY(!connection->read_ns) && connection->role == ROLE_ACCEPTED && is_new)
		count_new_connection(connection, part);
	if (opens) {
		connection->read_ns = part->seen_ns;
		note_request_came(endpoint_at(connection->endpoint), part->ns);
		if (thread->polls_for_work && part->seen_ns - part->ns >= LONG_QUEUE_NS)
			mark_recent_waits(part->ns, false, SUM_HELD_UP_REQUEST);
	}
	if (RARELY(thread->served_ports[0] != connection->endpoint + 1) &&
	    connection->role == ROLE_ACCEPTED)
		note_served_port(thread, connection->endpoint + 1);
	connection->pid = thread->pid;
	if (connection->turns.phase == PHASE_ASKED &&
	    (opens || connection->reader != thread->serial || !thread->holds_request))
		hold_request(connection, thread, socket);
	connection->reader = thread->serial;
	thread->busy_ns = part->seen_ns;
	return 0;
}

/* When the longest of the thread's recent waits since a time began, if it was a sleep. Else 0. */
__noinline __u64 long_sleep_began(struct thread *thread, __u64 since_ns)
{
	for (__u32 age = 0; thread && age < RECENT_WAITS; age++) {
		const struct recent_wait *wait = recent_wait(&thread->history, age);

		if (wait->ended_ns <= since_ns)
			break;
		if (wait->ended_ns - wait->began_ns >= LEAST_HEARTBEAT_SLEEP_NS)
			return wait->place.is_sleep ? wait->began_ns : 0;
	}
	return 0;
}

/* Tells an answer from what a server sends of its own accord. */
static __always_inline void describe_sender(struct part *part, const struct connection *connection,
					    struct thread *thread)
{
	if (connection->turns.phase != PHASE_ASKED) {
		part->follows_rest = connection->answerer != thread->serial ||
				     thread->rested_ns > connection->sent_ns;
		return;
	}
	part->follows_rest =
		connection->reader != thread->serial || thread->rested_ns > connection->read_ns;
	if (connection->reader == thread->serial || connection->answerer != thread->serial ||
	    thread->last_answered_id != exchange_id(connection) - 1)
		return;

	__u64 began_ns = long_sleep_began(thread, connection->read_ns);

	part->follows_sleep = began_ns;
	part->follows_timer = began_ns && began_ns < connection->read_ns;
}

/* Gives the thread's pending waits to the request that it has just sent an answer to. */
static __always_inline void claim_waits(const struct connection *connection, struct thread *thread,
					bool is_first_part)
{
	struct slow_request_head *head = &thread->served.record.head;

	if (head->id != exchange_id(connection)) {
		finish_served_request(thread);
		head->type = RECORD_SLOW_REQUEST;
		head->serial = thread->serial;
		head->id = exchange_id(connection);
		head->endpoint = connection->endpoint;
		head->opened_ns = connection->turns.exchange.opened_ns;
		head->queued_ns = connection->turns.exchange.queued_ns;
	}
	head->latency_ns = connection->counted_ns;
	head->counting = connection->counting;
	if (thread->served.has_pending)
		claim_pending_waits(&thread->served,
				    is_first_part ? connection->read_ns : connection->sent_ns);
}

static __always_inline void release_request(struct thread *thread, __u64 socket)
{
	thread->holds_request = forget_request(&thread->requests, socket);
	publish_requests(thread->pid,
			 forget_request(&requests_of_process(thread->pid)->open, socket));
}

__noinline int send_answer(struct connection *connection, struct thread *thread,
			   const struct outcome *outcome, __u64 socket, __u32 was_asked)
{
	if (!connection || !thread || !outcome)
		return 0;
	if (RARELY(outcome->is_push)) {
		thread->answers_for_others &= connection->answerer != thread->serial;
		mark_recent_waits(connection->sent_ns, true, SUM_IN_STREAM);
	} else if (was_asked) {
		if (connection->reader != thread->serial) {
			thread->answers_for_others = true;
			mark_recent_waits(connection->reader ? connection->read_ns : 0, true,
					  SUM_HELD_UP_REQUEST);
		}
		thread->watches_many |= thread->has_answered && thread->last_answered != socket;
		thread->last_answered = socket;
		thread->has_answered = true;
	} else if (outcome->resumes && connection->answerer == thread->serial &&
		   thread->rested_ns <= connection->sent_ns) {
		mark_recent_waits(connection->sent_ns, true, SUM_HELD_UP_REQUEST);
		remember_pause(connection, longest_recent_stack(thread, connection->sent_ns));
	} else if (!connection->was_used && is_unix(socket) &&
		   recent_wait(&thread->history, 0)->began_ns == LONG_AGO) {
		/* It answers a request from before the recording, of which nothing else tells. */
		mark_recent_waits(0, true, SUM_HELD_UP_REQUEST);
	}
	if (outcome->latency_ns && connection->role == ROLE_ACCEPTED && !settings.live &&
	    (USUALLY(!thread->is_followed) || connection->is_ours))
		claim_waits(connection, thread, was_asked);
	if (outcome->answers)
		release_request(thread, socket);
	else if (is_owed_answer(&connection->turns))
		remember_request(&thread->requests, socket, exchange_id(connection));
	thread->holds_request |= !outcome->answers && is_owed_answer(&connection->turns);
	thread->last_answered_id = exchange_id(connection);
	connection->answerer = thread->serial;
	return 0;
}

/* The program has read a request, or sent a call, in a gap. */
__noinline int open_unseen_exchange(struct connection *connection, __u64 socket, __u64 since_ns)
{
	if (!connection)
		return 0;
	turns_open_unseen(&connection->turns, since_ns);
	connection->read_ns = connection->sent_ns = since_ns;
	connection->counting = COUNTED_EXACTLY;
	publish_socket(connection);
	if (!connection->turns.is_served)
		return 0;
	publish_requests(connection->pid, true);
	return remember_request(&requests_of_process(connection->pid)->open, socket,
				exchange_id(connection));
}

/*
 * A server's send after a gap, or after a stall that a poll has marked. No poll finds a request on
 * a Unix socket or on a new connection, so the stall tells of it.
 */
__noinline int answer_after_gap(struct connection *request, struct thread *thread, __u64 socket,
				__u64 now)
{
	if (!request || !thread || request->role != ROLE_ACCEPTED)
		return 0;

	bool has_stalled =
		thread->stalled_ns > thread->rested_ns && control.windows.opens_for_stalls;
	__u64 stalled_ns = has_stalled ? thread->stalled_ns : 0;
	bool is_unseen = request->has_missed_turns && !request->marked_ns &&
			 !request->turns.has_one_way_messages;

	thread->stalled_ns = 0;
	if (stalled_ns && is_unseen)
		open_unseen_exchange(request, socket,
				     is_tcp(socket) ? time_of_tick(tick_last_received(socket), now)
						    : stalled_ns);
	if (request->turns.phase != PHASE_ASKED)
		return 0;

	__u64 *opened_ns = &request->turns.exchange.opened_ns;

	/* TCP's tick is coarse, and the request came before the stall that it met. */
	if (request->has_missed_turns && stalled_ns < *opened_ns &&
	    stalled_ns + 2 * settings.tick_ns >= *opened_ns)
		request->read_ns = *opened_ns = stalled_ns;
	if (stalled_ns >= *opened_ns)
		request->counting = COUNTED_EXACTLY;
	if (!request->has_missed_turns)
		return 0;
	request->reader = thread->serial;
	return mark_recent_waits(request->read_ns, false, SUM_HELD_UP_REQUEST);
}

/* After the part is taken, and what it says of the exchange before is counted. */
static __always_inline void choose_counting(struct connection *connection,
					    const struct outcome *outcome)
{
	if (outcome->opens)
		connection->counting =
			RARELY(connection->marked_ns) ? COUNTED_EXACTLY : control.windows.counting;
	if (RARELY(connection->marked_ns) && !is_owed_answer(&connection->turns))
		connection->marked_ns = 0;
	connection->has_missed_turns = false;
}

/* Before the part is taken. */
static __always_inline void weigh_reply(struct connection *call, const struct part *part,
					__u64 socket)
{
	const struct turns *turns = &call->turns;
	__u64 ns = time_between(turns->exchange.opened_ns, part->ns),
	      pause_ns = time_between(turns->last_ns, part->ns);

	if (settings.live || !is_recording(part->seen_ns))
		return;
	if (turns->phase == PHASE_ASKED && ns >= LEAST_NETWORK_CALL_NS)
		count_network(call, socket, ns, part->seen_ns);
	else if (turns->phase == PHASE_ANSWERED &&
		 RARELY(pause_ns >= DELAYED_ACK_NS - DELAYED_ACK_SLACK_NS))
		count_pause_in_reply(call, socket, pause_ns);
	call->held_tick = 0;
}

/* The running thread has read its `part`, which has its size, its source and `leaves_unread`. */
__noinline int note_received(struct thread *thread, __u64 socket, __u64 inode)
{
	struct connection *connection =
		thread ? connection_of(socket, inode, thread, FIRST_READ) : NULL;

	if (!connection || connection->role == ROLE_OTHER)
		return 0;

	struct part *part = &thread->part;
	struct outcome *outcome = &thread->outcome;
	__u64 now = bpf_ktime_get_ns(), id = exchange_id(connection);

	if (RARELY(now >= control.end_ns)) {
		connection->seen_open_ns = now;
		return 0;
	}
	if (RARELY(connection->held_tick) && connection->turns.is_served)
		count_held_answer(connection, socket, now);
	if (RARELY(connection->is_draining))
		count_to_last_byte(connection, socket, now);
	part->from = connection->turns.is_served ? CLIENT : SERVER;
	part->ns = arrival_time(connection, socket, now);
	part->seen_ns = now;
	if (part->bytes >= BULK_PART_BYTES && connection->arrived_ns)
		part->arriving_ns = time_between(connection->first_arrived_ns, part->ns);
	part->follows_rest = !thread->holds_request;
	if (wants_bytes(&connection->turns))
		peek_part(part, 0, &part->head);
	connection->arrived_ns = 0;
	connection->was_closed_unread = connection->is_draining = false;
	if (!connection->turns.is_served)
		weigh_reply(connection, part, socket);
	turns_take(&connection->turns, part, outcome);
	count_outcome(connection, outcome, id, now);
	choose_counting(connection, outcome);
	if (connection->turns.is_served)
		read_request(connection, thread, part, socket, outcome->opens);
	else
		connection->read_ns = now;
	connection->last_read_bytes = part->bytes;
	connection->was_used = true;
	publish_socket(connection);
	thread->last_read = socket;
	return 0;
}

/* The same for a part that it has sent. */
__noinline int note_sent(struct thread *thread, __u64 socket, __u64 inode)
{
	struct connection *connection =
		thread ? connection_of(socket, inode, thread, FIRST_SEND) : NULL;

	if (!connection || connection->role == ROLE_OTHER)
		return 0;

	struct part *part = &thread->part;
	struct outcome *outcome = &thread->outcome;
	__u64 now = bpf_ktime_get_ns();

	if (RARELY(connection->has_missed_turns || thread->stalled_ns))
		answer_after_gap(connection, thread, socket, now);

	__u64 id = exchange_id(connection);
	bool is_served = connection->turns.is_served;
	bool was_asked = connection->turns.phase == PHASE_ASKED;

	if (RARELY(now >= control.end_ns)) {
		connection->seen_open_ns = now;
		return 0;
	}
	/* A send that made the connection known is in that number already. */
	if (connection->was_used || was_asked)
		connection->seen_write_seq += part->bytes;
	part->from = is_served ? SERVER : CLIENT;
	part->ns = part->seen_ns = now;
	if (is_served)
		describe_sender(part, connection, thread);
	/* A target's connection is joined once, but a followed one can be for anybody in turn. */
	if (is_served && was_asked &&
	    (RARELY(thread->is_followed) || RARELY(connection->turns.number <= EARLY_TURNS)))
		join_request(connection, socket);
	if (wants_bytes(&connection->turns))
		peek_part(part, 0, &part->head);
	turns_take(&connection->turns, part, outcome);
	count_outcome(connection, outcome, id, now);
	choose_counting(connection, outcome);
	if (is_served) {
		send_answer(connection, thread, outcome, socket,
			    was_asked && connection->turns.phase != PHASE_ASKED);
		if (RARELY(part->bytes >= BULK_PART_BYTES || connection->is_draining))
			connection->is_draining = has_unsent_bytes(socket);
		if (!was_asked)
			note_if_held_back(connection, socket);
		if (RARELY(thread->is_followed) && connection->is_ours) {
			thread->holds_ours = false;
			thread->ours_ns = now;
		}
		thread->busy_ns = now;
	} else {
		if (outcome->opens)
			assign_call(connection, thread, socket, part->bytes);
		else
			note_if_held_back(connection, socket);
		thread->last_call = socket;
	}
	connection->sent_ns = now;
	connection->was_used = true;
	publish_socket(connection);
	return 0;
}
