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

#include "bpf/shared/client_parts.h"
#include "bpf/shared/server_parts.h"

enum {
	/* A connection of no known protocol is looked at once in this many turns. */
	TURNS_PER_LOOK = 16,
};

/* Whether the next part's bytes can tell anything. Reading them is most of a part's cost. */
static inline bool wants_bytes(const struct turns *turns)
{
	return turns->protocol != PROTOCOL_OF_TURNS || turns->number <= EARLY_TURNS ||
	       turns->has_overlapped || turns->number % TURNS_PER_LOOK == 0;
}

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

/* Any number of turns may go by unseen. What is known of the protocol stays. */
static inline void turns_skip_gap(struct turns *turns)
{
	__builtin_memset(&turns->exchange, 0, sizeof(turns->exchange));
	turns->phase = PHASE_IDLE;
	turns->handshake = HANDSHAKE_NONE;
	turns->last_ns = turns->skipped[CLIENT] = turns->skipped[SERVER] = 0;
	turns->tls.is_followed = turns->left_unread = turns->sent_past_unread = false;
	turns->last_was_bulk = turns->last_was_push = false;
	turns->has_unknown_past = true;
}

/* The client has asked in a gap. */
static inline void turns_open_unseen(struct turns *turns, __u64 since_ns)
{
	turns_skip_gap(turns);
	turns->exchange.opened_ns = turns->last_ns = since_ns;
	turns->exchange.is_http = turns->protocol == PROTOCOL_HTTP1;
	turns->phase = PHASE_ASKED;
	turns->number++;
	turns->messages = 1;
	turns->head.length = HEAD_BYTES;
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
