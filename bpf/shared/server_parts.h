/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a server's bytes are: an answer, more of one, or a message of its own. */
#pragma once

#include "bpf/shared/client_parts.h"

enum {
	LEAST_TICKET_BYTES = 48,
};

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
