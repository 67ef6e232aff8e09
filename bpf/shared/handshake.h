/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Where a TLS handshake ends, and the first request begins. Both can come in one read, so this
 * follows the headers of the client's records until its Finished has passed:
 *
 *     TLS 1.2   [Certificate] [key exchange] ChangeCipherSpec Finished   request
 *     TLS 1.3   [ChangeCipherSpec] [Certificate, CertificateVerify] Finished   request
 *
 * In 1.3 all but the first of these have the type of data, but Finished holds only a hash.
 */
#pragma once

#include "bpf/shared/turn_state.h"

enum {
	MAX_HANDSHAKE_RECORDS = 8, /* in one part */
	/* A second ClientHello also follows a ChangeCipherSpec, and is longer. */
	TLS12_LONGEST_FINISHED = 128,
	HANDSHAKE_HEADER_BYTES = 4,
	TLS_SERVER_HELLO = 2,
};

static inline bool is_tls13_finished(__u32 record_length)
{
	__u32 hash_bytes = record_length - TLS13_OVERHEAD - HANDSHAKE_HEADER_BYTES;

	return hash_bytes == 32 || hash_bytes == 48;
}

/* The recording has begun in the middle of a handshake. Returns whether this part shows that. */
static inline bool join_handshake(struct turns *turns, const struct part *part)
{
	enum tls_record record = tls_record_type(&part->head);
	bool is_server_hello = part->from == SERVER && record == TLS_HANDSHAKE &&
			       part->head.bytes[TLS_HEADER_BYTES] == TLS_SERVER_HELLO;

	if (!is_server_hello && !(part->from == CLIENT && record == TLS_CHANGE_CIPHER))
		return false;
	turns->protocol = PROTOCOL_TLS;
	turns->handshake = is_server_hello ? HANDSHAKE_HELLO : HANDSHAKE_FINISHING;
	turns->handshake_began_ns =
		turns->phase == PHASE_ASKED ? turns->exchange.opened_ns : part->ns;
	turns->was_answered = turns->has_unknown_past = false;
	turns->head = (struct head){};
	return true;
}

/* Takes the header in turns->head. Returns whether that record is a request. */
VERIFIED_ONCE int take_handshake_record(struct turns *turns)
{
	if (!turns)
		return false;

	__u32 length = tls_record_length(&turns->head);

	switch (tls_record_type(&turns->head)) {
	case TLS_NONE:
		return true; /* it was no TLS after all */
	case TLS_CHANGE_CIPHER:
		turns->has_changed_cipher = true;
		break;
	case TLS_HANDSHAKE:
		if (turns->has_changed_cipher && length <= TLS12_LONGEST_FINISHED)
			turns->handshake = HANDSHAKE_FINISHED;
		break;
	case TLS_DATA:
		if (turns->handshake == HANDSHAKE_FINISHED)
			return true;
		if (is_tls13_finished(length))
			turns->handshake = HANDSHAKE_FINISHED;
		turns->encrypted_records += turns->encrypted_records < MAX_HANDSHAKE_RECORDS;
		break;
	case TLS_ALERT:
		break;
	}
	turns->skipped[CLIENT] = length;
	turns->head = (struct head){};
	return false;
}

/* Returns whether a request begins in this part. If so, its header is left in turns->head. */
VERIFIED_ONCE int follow_handshake(struct turns *turns, const struct part *part)
{
	struct head more = {};
	__u32 offset = 0;

	if (!turns || !part)
		return false;
	for (int i = 0; i < MAX_HANDSHAKE_RECORDS; i++) {
		if (turns->skipped[CLIENT] >= part->bytes - offset) {
			turns->skipped[CLIENT] -= part->bytes - offset;
			return false;
		}
		offset += turns->skipped[CLIENT];
		turns->skipped[CLIENT] = 0;
		peek_part(part, offset, &more);
		if (!more.length)
			return true;
		offset += extend_head(&turns->head, &more, TLS_HEADER_BYTES);
		if (turns->head.length == TLS_HEADER_BYTES && take_handshake_record(turns))
			return true;
	}
	return true;
}

/* Some clients put their certificate and Finished into one record, so that any second is a request.
 */
static inline bool has_request_after_joined_records(const struct turns *turns)
{
	return turns->handshake == HANDSHAKE_FINISHING && turns->encrypted_records > 1;
}
