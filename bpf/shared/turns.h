/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Requests and calls, from the turns that the two ends of a connection take. These functions are
 * pure: the kernel runs them on its sockets, and the unit tests on scripts.
 *
 *     first byte arrives     is read           the answer's first byte      its last byte
 *            |---- queued ----|---- a thread holds it ----|
 *            |------------------------- latency --------------------------------|
 *
 * Nothing says that a byte is the last. So an exchange is counted at its answer's first byte, and
 * taken back and counted anew as more follows, or as it turns out to be no request.
 */
#pragma once

#include "bpf/shared/no_turns.h"

enum {
	/* A connection of no known protocol is looked at once in this many turns. */
	TURNS_PER_LOOK = 16,
	/* The least timeout of a call that waits for work. HTTP's long polls are longer. */
	POLL_NS = 900000000,
	HTTP_POLL_FACTOR = 5,
	POLL_TOLERANCE_DIVISOR = 8,
	LEAST_TICKET_BYTES = 48,
};

/* Whether the next part's bytes can tell anything. Reading them is most of a part's cost. */
static inline bool wants_bytes(const struct turns *turns)
{
	return turns->protocol != PROTOCOL_OF_TURNS || turns->number <= EARLY_TURNS ||
	       turns->has_overlapped || turns->number % TURNS_PER_LOOK == 0;
}

static inline void take_back(struct turns *turns, struct outcome *outcome)
{
	outcome->takes_back |= turns->exchange.is_counted;
	turns->exchange.is_counted = false;
}

static inline void count_up_to(struct turns *turns, __u64 ns, struct outcome *outcome)
{
	struct exchange *exchange = &turns->exchange;

	take_back(turns, outcome);
	outcome->latency_ns = time_between(exchange->opened_ns, ns) ?: 1;
	outcome->queued_ns = exchange->queued_ns;
	exchange->is_counted = true;
}

static inline void note_overlap(struct turns *turns, struct outcome *outcome)
{
	turns->has_overlapped = true;
	outcome->uncounted = UNCOUNTED_OVERLAP;
}

/* Closing */

/* Whether more of the answer was to be expected at this time. */
static inline bool is_still_streaming(const struct turns *turns, __u64 now)
{
	const struct exchange *exchange = &turns->exchange;

	if (turns->phase != PHASE_ANSWERED || !exchange->is_counted || exchange->has_last_chunk)
		return false;
	return exchange->has_events ||
	       (exchange->pauses >= STREAM_PAUSES &&
		time_between(turns->last_ns, now) <= 2 * exchange->longest_pause_ns);
}

/* A client that acts right after the last byte was waiting for it. */
static inline bool leaves_stream(const struct turns *turns, __u64 now)
{
	__u64 since_ns = time_between(turns->last_ns, now);
	bool was_waiting = since_ns < PROMPT_NS && since_ns * 4 < turns->exchange.longest_pause_ns;

	return is_still_streaming(turns, now) &&
	       (turns->exchange.has_events || (!was_waiting && since_ns >= LEAST_PAUSE_NS));
}

static inline void end_as_stream(struct turns *turns, __u64 now, struct outcome *outcome)
{
	take_back(turns, outcome);
	outcome->stream_ns = time_between(turns->exchange.opened_ns, now) ?: 1;
	turns->phase = PHASE_IDLE;
}

/* Protocols have messages that nobody answers: a goodbye, an acknowledgement, a line for a log. */
static inline bool expected_answer(const struct turns *turns)
{
	const struct exchange *exchange = &turns->exchange;
	bool was_prompt = time_between(exchange->opened_ns, turns->closed_ns) < PROMPT_NS;

	if (exchange->is_http)
		return true;
	if (turns->has_one_way_messages || exchange->came_early)
		return false;
	if (turns->handshake > HANDSHAKE_HELLO && !has_request_after_joined_records(turns))
		return false;
	return !was_prompt || (turns->closed_by == SERVER && !turns->was_answered);
}

/* For an exchange that is owed an answer, on a connection that has been closed. */
VERIFIED_ONCE int abandon(struct turns *turns, struct outcome *outcome)
{
	if (!turns || !outcome)
		return 0;

	struct exchange *exchange = &turns->exchange;
	/* A client's reads can join HTTP's interim answer and the final one. */
	bool may_have_answer =
		!turns->is_served && exchange->is_http && turns->phase != PHASE_ASKED;
	bool is_owed = is_owed_answer(turns) && !may_have_answer;

	if (!is_owed || exchange->is_abandoned || !has_requests(turns) || !expected_answer(turns))
		return 0;
	take_back(turns, outcome);
	exchange->is_abandoned = true;
	outcome->unanswered_ns = time_between(exchange->opened_ns, turns->closed_ns) ?: 1;
	return 0;
}

/* A client that shuts its end right after asking still listens. A later one has given up. */
static inline bool has_given_up(const struct turns *turns)
{
	return turns->closed_ns && turns->closed_by == CLIENT &&
	       time_between(turns->last_ns, turns->closed_ns) >= PROMPT_NS;
}

/* One party has closed its end, or has said that it will. */
VERIFIED_ONCE int turns_close(struct turns *turns, __u32 party, __u64 now, struct outcome *outcome)
{
	if (!turns || !outcome)
		return 0;

	bool is_first = !turns->closed_ns;

	if (is_first) {
		turns->closed_ns = now;
		turns->closed_by = party;
	}
	if (party == SERVER || has_given_up(turns))
		abandon(turns, outcome);
	if (is_first && party == CLIENT && leaves_stream(turns, now))
		end_as_stream(turns, now, outcome);
	else if (is_first && turns->exchange.has_second_answer && turns->exchange.is_counted)
		note_overlap(turns, outcome);
	if (is_first && party == SERVER && turns->exchange.may_be_cut_off &&
	    turns->exchange.is_counted && time_between(turns->last_ns, now) < PROMPT_NS) {
		take_back(turns, outcome);
		outcome->uncounted = UNCOUNTED_ENCRYPTED;
	}
	return 0;
}

/* The recording has ended. */
VERIFIED_ONCE int turns_end(struct turns *turns, __u64 now, __u32 has_unsent,
			    struct outcome *outcome)
{
	if (!turns || !outcome || turns->closed_ns)
		return 0;
	if (is_still_streaming(turns, now) || (has_unsent && turns->exchange.is_counted))
		end_as_stream(turns, now, outcome);
	else if (turns->exchange.has_second_answer && turns->exchange.is_counted)
		note_overlap(turns, outcome);
	return 0;
}

/* The last byte of the answer has left only at this time. */
static inline void turns_extend(struct turns *turns, __u64 ns, struct outcome *outcome)
{
	if (turns->phase != PHASE_ANSWERED || !turns->exchange.is_counted || ns <= turns->last_ns)
		return;
	turns->last_ns = ns;
	count_up_to(turns, ns, outcome);
}

/* The client's parts */

static inline void note_polling(struct turns *turns, bool is_prompt)
{
	__u64 ns = time_between(turns->exchange.opened_ns, turns->last_ns);
	__u64 least_ns = turns->exchange.is_http ? (__u64)POLL_NS * HTTP_POLL_FACTOR : POLL_NS;
	__u64 difference =
		time_between(ns, turns->last_latency_ns) + time_between(turns->last_latency_ns, ns);

	turns->is_polling = is_prompt && ns >= least_ns && difference < ns / POLL_TOLERANCE_DIVISOR;
	turns->last_latency_ns = ns;
}

/* A request after what may have been a goodbye shows that it was none. Java says it in two alerts.
 */
VERIFIED_ONCE int was_no_goodbye(const struct turns *turns, const struct part *part)
{
	if (!turns || !part)
		return false;

	const struct exchange *exchange = &turns->exchange;
	bool may_close = may_be_alert(turns, &part->head, CLIENT);
	bool is_padded = is_data_of(&part->head, TLS_ALERT_BYTES, TLS13_PADDED_OVERHEAD);

	if (exchange->may_be_closing)
		return !(may_close && is_padded) && tls_record_type(&part->head) != TLS_ALERT;
	return exchange->is_counted && exchange->alert_ns > turns->last_ns && !may_close;
}

VERIFIED_ONCE int open_exchange(struct turns *turns, const struct part *part,
				struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return 0;

	struct exchange *exchange = &turns->exchange;
	bool is_prompt = turns->last_ns && time_between(turns->last_ns, part->ns) < PROMPT_NS;
	/* Data that came before the last answer left has waited for that answer, not for its own.
	 */
	__u64 whole_ns = part->ns > turns->last_ns ? part->ns : turns->last_ns;
	__u64 first_ns = time_between(part->arriving_ns, part->ns);
	__u64 opened_ns = first_ns > turns->last_ns ? first_ns : turns->last_ns;
	bool may_close =
		turns->protocol == PROTOCOL_TLS && may_be_alert(turns, &part->head, CLIENT);

	if (turns->phase == PHASE_ANSWERED && was_no_goodbye(turns, part))
		count_up_to(turns, exchange->may_be_closing ? turns->last_ns : exchange->alert_ns,
			    outcome);
	else if (turns->protocol != PROTOCOL_HTTP1 && leaves_stream(turns, part->ns) &&
		 (exchange->paused_at_rest || may_close))
		end_as_stream(turns, part->ns, outcome);
	else if (exchange->has_second_answer && exchange->is_counted)
		note_overlap(turns, outcome);
	note_polling(turns, is_prompt);
	__builtin_memset(exchange, 0, sizeof(*exchange));
	exchange->opened_ns = opened_ns;
	exchange->upload_ns = whole_ns - opened_ns;
	exchange->queued_ns = time_between(whole_ns, part->seen_ns);
	exchange->is_prompt = is_prompt;
	exchange->is_http = turns->protocol == PROTOCOL_HTTP1;
	exchange->is_reaction = is_prompt && turns->last_was_push;
	exchange->came_early = turns->sent_past_unread;
	turns->last_was_push = turns->sent_past_unread = false;
	turns->phase = PHASE_ASKED;
	turns->messages = 1;
	turns->number++;
	if (turns->tls.is_followed && !turns->handshake)
		turns->tls.is_followed = ++turns->tls.turns < EARLY_TURNS_IN_TLS;
	outcome->opens = true;
	return 0;
}

/* A client that connects for a request waits through the handshake too, unlike a pool. */
static inline void end_handshake(struct turns *turns)
{
	struct exchange *exchange = &turns->exchange;

	if (time_between(turns->handshake_ended_ns, exchange->opened_ns) < PROMPT_REQUEST_NS) {
		exchange->queued_ns += time_between(turns->handshake_began_ns, exchange->opened_ns);
		exchange->opened_ns = turns->handshake_began_ns;
	}
	exchange->is_first_in_tls = true;
	exchange->came_early = false;
	turns->handshake = HANDSHAKE_NONE;
	turns->has_one_way_messages = false;
}

static inline int take_handshake_part(struct turns *turns, const struct part *part,
				      struct outcome *outcome)
{
	bool had_finished = turns->handshake == HANDSHAKE_FINISHED;
	bool has_request = follow_records(turns, part);

	if (!had_finished)
		turns->handshake_ended_ns = part->ns;
	if (has_request) {
		open_exchange(turns, part, outcome);
		end_handshake(turns);
		turns->exchange.may_be_closing = may_be_alert(turns, &turns->head, CLIENT);
	} else if (turns->handshake == HANDSHAKE_FINISHED) {
		turns->phase = PHASE_IDLE;
		outcome->answers = true;
	} else {
		open_exchange(turns, part, outcome);
	}
	return 0;
}

/* More from the client, before any answer. */
VERIFIED_ONCE int continue_request(struct turns *turns, const struct part *part,
				   struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return 0;

	struct exchange *exchange = &turns->exchange;
	bool is_one_message = exchange->is_http || turns->last_was_bulk || turns->handshake;

	if (exchange->is_http && is_http_request(&part->head) && is_http_request(&turns->head))
		note_overlap(turns, outcome);
	if (!is_one_message && !turns->left_unread)
		turns->messages += turns->messages < ONE_WAY_MESSAGES;
	if (is_one_message || time_between(turns->last_ns, part->ns) < LEAST_PAUSE_NS) {
		exchange->upload_ns =
			time_between(exchange->opened_ns + exchange->queued_ns, part->ns);
		return 0;
	}
	/* The earlier message may have needed no answer, so the clock starts anew. */
	exchange->opened_ns = part->ns;
	exchange->queued_ns = time_between(part->ns, part->seen_ns);
	exchange->upload_ns = 0;
	exchange->client_paused = turns->has_one_way_messages = true;
	exchange->came_early = exchange->is_reaction = exchange->is_prompt = false;
	exchange->may_be_closing = false;
	turns->head = (struct head){};
	outcome->opens = true;
	return 0;
}

/* Runs again as the first bytes of a message that was split come together. */
VERIFIED_ONCE int classify_request(struct turns *turns)
{
	if (!turns)
		return 0;

	struct exchange *exchange = &turns->exchange;
	const struct head *head = &turns->head;
	enum tls_record record = tls_record_type(head);

	if (turns->protocol == PROTOCOL_TLS) {
		exchange->may_be_closing = may_be_alert(turns, head, CLIENT);
	} else if (turns->protocol > PROTOCOL_HTTP1) {
		return 0;
	} else if (record == TLS_HANDSHAKE) {
		begin_handshake(turns, HANDSHAKE_HELLO, exchange->opened_ns);
		exchange->is_http = false;
	} else if (record && turns->has_unknown_past) {
		turns->protocol = PROTOCOL_TLS;
		exchange->may_be_closing = may_be_alert(turns, head, CLIENT);
	} else if (is_http2_preface(head)) {
		turns->protocol = PROTOCOL_HTTP2;
	} else if (is_mongodb_heartbeat(head)) {
		exchange->is_heartbeat = true;
	} else if (is_capital(head->bytes[0]) && is_http_request(head)) {
		exchange->is_http = true;
	}
	return 0;
}

/* The body that follows "100 Continue" or TLS's tickets, or that an early answer has overtaken. */
static inline bool is_late_body(const struct turns *turns, const struct part *part)
{
	if (turns->phase != PHASE_ANSWERED)
		return false;
	if (turns->protocol == PROTOCOL_TLS)
		return turns->exchange.is_interim;
	if (turns->protocol != PROTOCOL_HTTP1)
		return false;
	if (turns->exchange.is_interim)
		return !is_http_request(&part->head);
	return !may_be_http_request(&part->head);
}

VERIFIED_ONCE int take_client_part(struct turns *turns, const struct part *part,
				   struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return 0;
	if (turns->handshake > HANDSHAKE_HELLO)
		return take_handshake_part(turns, part, outcome);
	if (is_late_body(turns, part)) {
		if (!turns->exchange.is_interim)
			return 0;
		take_back(turns, outcome);
		turns->exchange.is_interim = turns->exchange.has_status = false;
		turns->phase = PHASE_ASKED;
		turns->head.length = HEAD_BYTES;
	}
	if (turns->phase == PHASE_ASKED) {
		continue_request(turns, part, outcome);
		if (!extend_head(&turns->head, &part->head, HEAD_BYTES))
			return 0;
	} else {
		open_exchange(turns, part, outcome);
		turns->head = part->head;
		if (part->head.bytes[0] == '*' && has_second_redis_command(part))
			note_overlap(turns, outcome);
	}
	return turns->head.length ? classify_request(turns) : 0;
}

/* The server's parts */

/* The server has begun a message of its own, so what the client said before it was no request. */
static inline void note_push(struct turns *turns, struct outcome *outcome)
{
	take_back(turns, outcome);
	turns->phase = PHASE_IDLE;
	turns->last_was_push = turns->is_served;
	outcome->is_push = outcome->answers = true;
	outcome->uncounted = UNCOUNTED_PUSH;
}

VERIFIED_ONCE int is_push(const struct turns *turns, const struct part *part)
{
	if (!turns || !part || turns->exchange.is_http || turns->exchange.is_heartbeat)
		return false;

	const struct exchange *exchange = &turns->exchange;
	bool is_late =
		part->follows_rest && time_between(turns->last_ns, part->ns) >= PUSH_AFTER_NS;

	if (turns->phase == PHASE_ASKED)
		return (exchange->is_prompt && part->follows_timer) || is_next_ping(turns, part) ||
		       (exchange->is_reaction && (is_late || part->follows_sleep));
	/* Session tickets come at once, however long the first answer takes. */
	return is_late && !turns->last_was_bulk &&
	       !(exchange->is_first_in_tls && !exchange->pauses);
}

static inline void take_http_status(struct turns *turns, __u32 status, struct outcome *outcome)
{
	struct exchange *exchange = &turns->exchange;

	if (exchange->has_status && !exchange->is_interim)
		note_overlap(turns, outcome);
	exchange->is_http = exchange->has_status = true;
	exchange->is_interim = status < 200 && status != 101;
	outcome->is_error = status >= 500 && !exchange->is_abandoned;
	turns->protocol = PROTOCOL_HTTP1;
}

/* OpenSSL sends two tickets of one size, and they may overtake the answer to the first request. */
static inline void classify_tls_answer(struct turns *turns, const struct part *part)
{
	struct exchange *exchange = &turns->exchange;
	const struct head *head = &turns->head;
	bool is_whole_record = exchange->answer_bytes <= TLS_HEADER_BYTES + tls_record_length(head);
	bool may_close = may_be_alert(turns, head, SERVER);

	exchange->may_be_cut_off = may_close && is_whole_record;
	/* Go's server takes the first alert of Java's goodbye for a bad request, and answers it. */
	if (tls_record_type(head) && !may_close &&
	    turns->tls.client_overhead != TLS13_PADDED_OVERHEAD)
		exchange->may_be_closing = false;
	if (!exchange->is_first_in_tls)
		return;
	if (tls_record_type(head) == TLS_DATA)
		exchange->is_interim = exchange->answer_bytes ==
					       2 * (TLS_HEADER_BYTES + tls_record_length(head)) &&
				       tls_record_length(head) >= LEAST_TICKET_BYTES;
	else if (tls_record_type(head))
		exchange->is_interim = tls_record_type(&part->head) != TLS_DATA;
}

/* Returns the HTTP status that has just come to light, or 0. */
VERIFIED_ONCE int classify_answer(struct turns *turns, const struct part *part,
				  struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return 0;

	struct exchange *exchange = &turns->exchange;

	if (turns->protocol == PROTOCOL_TLS) {
		classify_tls_answer(turns, part);
		return 0;
	}

	__u32 status = http_status(exchange->has_status ? &part->head : &turns->head);

	if (status) {
		take_http_status(turns, status, outcome);
	} else if (exchange->has_status) {
		exchange->has_events |= is_server_sent_event(&part->head);
		exchange->has_last_chunk = is_last_http_chunk(&part->head);
	}
	return (int)status;
}

static inline void note_pause(struct turns *turns, const struct part *part, struct outcome *outcome)
{
	struct exchange *exchange = &turns->exchange;
	__u64 pause_ns = time_between(turns->last_ns, part->ns);

	if (pause_ns < LEAST_PAUSE_NS)
		return;
	outcome->resumes = true;
	if (turns->last_was_bulk)
		return;
	exchange->pauses += exchange->pauses < STREAM_PAUSES;
	exchange->paused_at_rest |= part->follows_rest;
	if (pause_ns > exchange->longest_pause_ns)
		exchange->longest_pause_ns = pause_ns;
	if (exchange->is_http || exchange->is_first_in_tls || exchange->has_second_answer)
		return;
	/* Two messages and then two answers; or an answer that begins a second time. */
	exchange->has_second_answer =
		exchange->client_paused ||
		(exchange->first_part_mark && turns->protocol == PROTOCOL_OF_TURNS &&
		 exchange->first_part_mark == mark_of_part(part));
}

static inline void begin_answer(struct turns *turns, const struct part *part,
				struct outcome *outcome)
{
	struct exchange *exchange = &turns->exchange;

	if (exchange->came_early && has_requests(turns))
		note_overlap(turns, outcome);
	exchange->is_reaction = false;
	exchange->first_part_mark = mark_of_part(part);
	outcome->upload_ns = exchange->upload_ns;
	exchange->upload_ns = 0;
	turns->head = part->head;
	turns->phase = PHASE_ANSWERED;
	turns->was_answered = true;
}

/* Returns whether the part is still of the handshake. */
static inline bool answer_handshake(struct turns *turns, const struct part *part,
				    struct outcome *outcome)
{
	if (has_request_after_joined_records(turns)) {
		end_handshake(turns);
		return false;
	}
	note_hash(&turns->tls, part);
	if (turns->handshake == HANDSHAKE_HELLO)
		turns->handshake = HANDSHAKE_FINISHING;
	else if (turns->tls.encrypted_records)
		turns->handshake = HANDSHAKE_FINISHED;
	turns->handshake_ended_ns = part->ns;
	turns->phase = PHASE_IDLE;
	outcome->answers = true;
	return true;
}

VERIFIED_ONCE int take_server_part(struct turns *turns, const struct part *part,
				   struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return 0;

	struct exchange *exchange = &turns->exchange;

	if (turns->handshake && answer_handshake(turns, part, outcome))
		return 0;
	if (turns->phase == PHASE_IDLE) {
		if (turns->protocol == PROTOCOL_WEBSOCKET)
			outcome->uncounted = UNCOUNTED_WEBSOCKET;
		return 0;
	}
	if (has_requests(turns) && is_push(turns, part)) {
		/* The ping before this one passed for an answer. */
		outcome->takes_back = turns->phase == PHASE_ASKED && !exchange->is_reaction;
		note_push(turns, outcome);
		return 0;
	}
	if (turns->phase == PHASE_ASKED) {
		begin_answer(turns, part, outcome);
	} else {
		note_pause(turns, part, outcome);
		extend_head(&turns->head, &part->head, HEAD_BYTES);
	}
	exchange->answer_bytes += part->bytes;
	if (!has_requests(turns)) {
		outcome->answers = true;
		outcome->resumes = false;
		return 0;
	}

	int status = part->head.length ? classify_answer(turns, part, outcome) : 0;

	outcome->answers = !exchange->is_interim;
	if (!exchange->is_abandoned && !exchange->is_heartbeat && !exchange->may_be_closing)
		count_up_to(turns, part->ns, outcome);
	if (status == 101) {
		turns->protocol = PROTOCOL_WEBSOCKET;
		turns->phase = PHASE_IDLE;
		exchange->is_counted = false; /* and so stays as it is */
	}
	return 0;
}

/* Both */

/* Returns whether the part holds nothing but what keeps the connection going, or ends it. */
VERIFIED_ONCE int skip_control(struct turns *turns, const struct part *part,
			       struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return false;

	__u32 *skipped = &turns->skipped[part->from & 1];
	__u32 length = *skipped;

	if (!length && turns->protocol == PROTOCOL_TLS &&
	    may_be_alert(turns, &part->head, part->from)) {
		bool is_certain = tls_record_type(&part->head) == TLS_ALERT;
		bool is_servers_turn = turns->phase == PHASE_ASKED || turns->exchange.is_interim;
		bool begins_turn = (part->from == SERVER) == is_servers_turn;

		/* In the middle of a turn, only what follows tells a hidden alert from data. */
		if (is_certain || !begins_turn)
			length = TLS_HEADER_BYTES + tls_record_length(&part->head);
		if (is_certain && length >= part->bytes)
			turns_close(turns, part->from, part->ns, outcome);
		else if (length && part->from == SERVER)
			turns->exchange.alert_ns = part->ns;
	} else if (!length && !has_requests(turns)) {
		length = control_length(turns, part);
	}
	*skipped = length > part->bytes ? length - part->bytes : 0;
	return length >= part->bytes;
}

static inline void recognize_protocol(struct turns *turns, const struct part *part,
				      struct outcome *outcome)
{
	bool begins_message = (part->from == SERVER) == (turns->phase == PHASE_ASKED) ||
			      turns->phase == PHASE_IDLE;

	if (turns->protocol == PROTOCOL_TLS)
		recognize_http2_in_tls(turns, part);
	else if (turns->protocol == PROTOCOL_OF_TURNS && turns->has_unknown_past &&
		 turns->number <= EARLY_TURNS && begins_message && !join_handshake(turns, part))
		recognize_frames(turns, part);
	else
		return;
	if (!has_requests(turns)) {
		take_back(turns, outcome);
		if (turns->phase != PHASE_IDLE && turns->protocol == PROTOCOL_HTTP2_IN_TLS)
			outcome->uncounted = UNCOUNTED_HTTP2;
		turns->handshake = HANDSHAKE_NONE;
	}
}

/* The client had the last word before the recording. It may have been an acknowledgement. */
static inline void turns_adopt(struct turns *turns, __u64 since_ns)
{
	turns->exchange.opened_ns = turns->last_ns = since_ns;
	turns->phase = PHASE_ASKED;
	turns->number = turns->messages = 1;
	turns->head.length = HEAD_BYTES;
	turns->was_answered = turns->has_one_way_messages = turns->has_unknown_past;
	turns->has_unknown_past = true;
}

/* The client has sent something at this time and left, and the server has never read it. */
VERIFIED_ONCE int turns_leave_unread(struct turns *turns, __u64 ns, struct outcome *outcome)
{
	struct part part = { .ns = ns, .seen_ns = ns, .from = CLIENT };

	if (!turns || !outcome || turns->closed_by == SERVER || !has_requests(turns))
		return 0;
	if (turns->phase != PHASE_ASKED || turns->handshake > HANDSHAKE_HELLO)
		open_exchange(turns, &part, outcome);
	if (turns->handshake > HANDSHAKE_HELLO)
		end_handshake(turns);
	turns->last_ns = ns;
	return has_given_up(turns) ? abandon(turns, outcome) : 0;
}

/* Takes what one read or send has moved. The outcome must be zeroed. */
VERIFIED_ONCE int turns_take(struct turns *turns, const struct part *part, struct outcome *outcome)
{
	if (!turns || !part || !outcome)
		return 0;
	if (part->from == CLIENT && turns->closed_ns && turns->closed_by == SERVER)
		return 0; /* it only drains the socket */
	if (part->head.length)
		recognize_protocol(turns, part, outcome);
	if (turns->protocol >= PROTOCOL_TLS && !turns->handshake &&
	    skip_control(turns, part, outcome)) {
		turns->left_unread = part->leaves_unread;
		return 0;
	}

	if (part->from == CLIENT) {
		take_client_part(turns, part, outcome);
		if (outcome->opens && turns->protocol == PROTOCOL_WEBSOCKET)
			outcome->uncounted = UNCOUNTED_WEBSOCKET;
		else if (outcome->opens && !has_requests(turns))
			outcome->uncounted = UNCOUNTED_HTTP2;
	} else {
		turns->sent_past_unread |=
			turns->left_unread && turns->is_served && !turns->exchange.is_first_in_tls;
		take_server_part(turns, part, outcome);
		turns->last_server_bytes = part->bytes;
	}
	if (part->ns > turns->last_ns)
		turns->last_ns = part->ns;
	turns->left_unread = part->leaves_unread;
	turns->last_was_bulk = part->bytes >= BULK_PART_BYTES;
	if (part->from == CLIENT && has_given_up(turns))
		abandon(turns, outcome); /* before the server had read it */
	return 0;
}
