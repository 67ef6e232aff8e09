/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a client's bytes do to its exchange: they open one, or go on with it. */
#pragma once

#include "bpf/shared/turn_ends.h"

enum {
	/* The least timeout of a call that waits for work. HTTP's long polls are longer. */
	POLL_NS = 900000000,
	HTTP_POLL_FACTOR = 5,
	POLL_TOLERANCE_DIVISOR = 8,
};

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
