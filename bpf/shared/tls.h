/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the headers of a client's first TLS records tell, however they are joined or split. The
 * handshake ends with its Finished, and the next record is a request:
 *
 *     TLS 1.2   [Certificate] [key exchange] ChangeCipherSpec Finished   request
 *     TLS 1.3   [ChangeCipherSpec] [Certificate, CertificateVerify] Finished   request
 *
 * In 1.3 all but the first of these have the type of data, but Finished holds only a hash. Its
 * length also shows what encryption adds to each record, and so the plain length of those after it.
 */
#pragma once

#include "bpf/shared/turn_state.h"

enum {
	MAX_RECORDS = 32, /* in one part */
	/* A second ClientHello also follows a ChangeCipherSpec, and is longer. */
	TLS12_LONGEST_FINISHED = 128,
	TLS12_FINISHED_BYTES = 16,
	TLS13_SHA256_FINISHED_BYTES = 36,
	TLS13_SHA384_FINISHED_BYTES = 52,
	TLS_SERVER_HELLO = 2,
	/* The low byte of the cipher suite in a ServerHello, after the usual session id of 32
	 * bytes. */
	SUITE_OFFSET = 77,
	SUITE_AES_128_SHA256 = 1,
	SUITE_CHACHA20_SHA256 = 3,
	HTTP2_PREFACE_BYTES = 24,
};

/* Where the sender's overhead is not known, it is taken to be one of TLS 1.3's. */
static inline bool is_data_of(const struct head *head, __u32 plain_bytes, __u32 overhead)
{
	__u32 added = tls_record_length(head) - plain_bytes;

	if (tls_record_type(head) != TLS_DATA)
		return false;
	if (overhead)
		return added == overhead;
	return added == TLS13_OVERHEAD || added == TLS13_PADDED_OVERHEAD;
}

/* TLS 1.3 hides an alert among the data, so two bytes of data look the same. */
static inline bool may_be_alert(const struct turns *turns, const struct head *head, __u32 from)
{
	if (tls_record_type(head) == TLS_ALERT)
		return true;
	return !turns->tls.is_version_12 &&
	       is_data_of(head, TLS_ALERT_BYTES, from == CLIENT ? turns->tls.client_overhead : 0);
}

static inline void begin_handshake(struct turns *turns, enum handshake stage, __u64 began_ns)
{
	turns->protocol = PROTOCOL_TLS;
	turns->handshake = stage;
	turns->handshake_began_ns = began_ns;
	turns->was_answered = turns->has_unknown_past = false;
	turns->tls.is_followed = true;
}

/* The recording has begun in the middle of a handshake. Returns whether this part shows that. */
static inline bool join_handshake(struct turns *turns, const struct part *part)
{
	enum tls_record record = tls_record_type(&part->head);
	bool is_server_hello = part->from == SERVER && record == TLS_HANDSHAKE &&
			       part->head.bytes[TLS_HEADER_BYTES] == TLS_SERVER_HELLO;

	if (!is_server_hello && !(part->from == CLIENT && record == TLS_CHANGE_CIPHER))
		return false;
	begin_handshake(turns, is_server_hello ? HANDSHAKE_HELLO : HANDSHAKE_FINISHING,
			turns->phase == PHASE_ASKED ? turns->exchange.opened_ns : part->ns);
	return true;
}

/* A padded Finished with the short hash is as long as a plain one with the long hash. */
VERIFIED_ONCE int note_hash(struct tls *tls, const struct part *part)
{
	struct head suite = {};

	if (!tls || !part || tls->hello_bytes > SUITE_OFFSET)
		return 0;
	peek_part(part, SUITE_OFFSET - tls->hello_bytes, &suite);
	tls->has_short_hash =
		suite.bytes[0] == SUITE_AES_128_SHA256 || suite.bytes[0] == SUITE_CHACHA20_SHA256;
	tls->hello_bytes += part->bytes > SUITE_OFFSET ? SUITE_OFFSET + 1 : part->bytes;
	return 0;
}

/* Returns 0 if this record of TLS 1.3 is no Finished. */
static inline __u32 overhead_of_finished(const struct tls *tls)
{
	__u32 length = tls_record_length(&tls->header);

	if (!tls->has_short_hash && is_data_of(&tls->header, TLS13_SHA384_FINISHED_BYTES, 0))
		return length - TLS13_SHA384_FINISHED_BYTES;
	if (is_data_of(&tls->header, TLS13_SHA256_FINISHED_BYTES, 0))
		return length - TLS13_SHA256_FINISHED_BYTES;
	return 0;
}

/* Returns whether the record is a request. */
VERIFIED_ONCE int take_handshake_record(struct turns *turns)
{
	if (!turns)
		return false;

	struct tls *tls = &turns->tls;
	__u32 length = tls_record_length(&tls->header);

	switch (tls_record_type(&tls->header)) {
	case TLS_CHANGE_CIPHER:
		tls->has_changed_cipher = true;
		break;
	case TLS_HANDSHAKE:
		if (!tls->has_changed_cipher || length > TLS12_LONGEST_FINISHED)
			break;
		turns->handshake = HANDSHAKE_FINISHED;
		tls->is_version_12 = true;
		tls->client_overhead = length - TLS12_FINISHED_BYTES;
		break;
	case TLS_DATA:
		if (turns->handshake == HANDSHAKE_FINISHED) {
			/* Only HTTP/2 is still looked for, and that begins with a preface. */
			tls->is_followed =
				length >= HTTP2_PREFACE_BYTES + (__u32)tls->client_overhead;
			return true;
		}
		tls->client_overhead = overhead_of_finished(tls);
		if (tls->client_overhead)
			turns->handshake = HANDSHAKE_FINISHED;
		tls->encrypted_records += tls->encrypted_records < MAX_RECORDS;
		break;
	case TLS_NONE:
	case TLS_ALERT:
		break;
	}
	return false;
}

/* Takes what `more` adds to a record's header, and returns how many bytes that is. */
VERIFIED_ONCE int take_header(struct turns *turns, const struct head *more)
{
	if (!turns || !more)
		return 0;

	struct tls *tls = &turns->tls;
	int taken = extend_head(&tls->header, more, TLS_HEADER_BYTES);

	if (taken && tls->header.length < TLS_HEADER_BYTES)
		return taken;
	if (!taken || tls_record_type(&tls->header) == TLS_NONE) {
		tls->is_followed = false; /* it cannot be read, or was no TLS after all */
	} else if (!tls->has_request) {
		tls->has_request = take_handshake_record(turns);
		turns->head = tls->header;
	} else if (is_data_of(&tls->header, HTTP2_HEADER_BYTES, tls->client_overhead)) {
		/* Every client of HTTP/2 acknowledges the server's settings with a bare header. */
		turns->protocol = PROTOCOL_HTTP2_IN_TLS;
	}
	tls->record_left = tls_record_length(&tls->header);
	tls->header = (struct head){};
	return taken;
}

/* Returns whether a request has begun. If it has in this part, its header is in turns->head. */
VERIFIED_ONCE int follow_records(struct turns *turns, const struct part *part)
{
	struct head more = {};
	__u32 offset = 0;

	if (!turns || !part)
		return false;

	struct tls *tls = &turns->tls;

	tls->has_request = !turns->handshake;
	for (int i = 0; i < MAX_RECORDS && tls->is_followed; i++) {
		if (tls->record_left >= part->bytes - offset) {
			tls->record_left -= part->bytes - offset;
			return tls->has_request;
		}
		offset += tls->record_left;
		tls->record_left = 0;
		peek_part(part, offset, &more);
		offset += take_header(turns, &more);
	}
	tls->is_followed = false;
	return true;
}

/* Some clients put their certificate and Finished into one record, so any second is a request. */
static inline bool has_request_after_joined_records(const struct turns *turns)
{
	return turns->handshake == HANDSHAKE_FINISHING && turns->tls.encrypted_records > 1;
}
