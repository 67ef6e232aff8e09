/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The signs that the turns on a connection are not its requests. */
#pragma once

#include "bpf/shared/tls.h"

enum {
	MAX_CONTROL_FRAMES = 3,	  /* in one part */
	MAX_REDIS_ARGUMENTS = 16, /* that are followed to the end of a command */
	/* A heartbeat is this small at most, and comes this seldom at least. */
	HEARTBEAT_BYTES = 64,
	HEARTBEAT_SECONDS = 5,
};

/* A connection that began before the recording shows no preface and no upgrade, only its frames. */
VERIFIED_ONCE int recognize_frames(struct turns *turns, const struct part *part)
{
	if (!turns || !part)
		return 0;

	const struct head *head = &part->head;
	__u32 length = websocket_frame_length(head, part->from == CLIENT);

	if (is_http2_ping(head) || is_http2_headers(head))
		turns->protocol = PROTOCOL_HTTP2;
	else if (length && (length == part->bytes || part->bytes == 2))
		turns->protocol = PROTOCOL_WEBSOCKET;
	return 0;
}

/*
 * TLS hides HTTP/2's frames, but not their lengths. A new connection shows it in its first records.
 * On an old one, gRPC's two ends answer each other's pings. A mistake here only withholds a count.
 */
VERIFIED_ONCE int recognize_http2_in_tls(struct turns *turns, const struct part *part)
{
	if (!turns || !part)
		return 0;
	if (part->from == CLIENT && !turns->handshake && turns->tls.is_followed)
		follow_records(turns, part);

	bool may_be_ping = is_data_of(&part->head, HTTP2_PING_BYTES, TLS13_OVERHEAD) ||
			   is_data_of(&part->head, HTTP2_PING_BYTES, TLS12_OVERHEAD);

	if (may_be_ping && turns->number <= EARLY_TURNS_IN_TLS)
		turns->has_pinged[part->from & 1] = true;
	if (turns->has_pinged[CLIENT] && turns->has_pinged[SERVER])
		turns->protocol = PROTOCOL_HTTP2_IN_TLS;
	return 0;
}

/* How many bytes from the start of a part only keep the connection going. It may be past its end.
 */
VERIFIED_ONCE int control_length(const struct turns *turns, const struct part *part)
{
	if (!turns || !part)
		return 0;
	if (turns->protocol == PROTOCOL_WEBSOCKET && is_websocket_control(&part->head))
		return (int)websocket_frame_length(&part->head, part->from == CLIENT);
	if (turns->protocol != PROTOCOL_HTTP2)
		return 0;

	struct head next = part->head;
	__u32 offset = 0;

	for (int i = 0; i < MAX_CONTROL_FRAMES && http2_control_length(&next); i++) {
		offset += http2_control_length(&next);
		peek_part(part, offset, &next);
	}
	return (int)offset;
}

/*
 * A pipeline to Redis is one write and one answer, so it takes turns. Only the lengths in its first
 * command show that another follows.
 */
VERIFIED_ONCE int has_second_redis_command(const struct part *part)
{
	struct head next = {};

	if (!part)
		return false;

	__u32 line = redis_line(&part->head, '*');
	__u32 arguments = line / 16, offset = line % 16;

	for (__u32 i = 0; line && i <= MAX_REDIS_ARGUMENTS && offset < part->bytes; i++) {
		peek_part(part, offset, &next);
		if (i == arguments)
			return redis_line(&next, '*') != 0;
		line = redis_line(&next, '$');
		offset += line % 16 + line / 16 + 2;
	}
	return false;
}

/* Equal for small parts of one size that begin alike, as several answers to one read do. Else 0. */
static inline __u32 mark_of_part(const struct part *part)
{
	__u64 word;

	if (part->head.length < 2 || part->bytes >= BULK_PART_BYTES / 16)
		return 0;
	__builtin_memcpy(&word, part->head.bytes, sizeof(word));
	return (word + part->bytes) * 0x9e3779b97f4a7c15ULL >> 32 | 1;
}

/* A ping, a pong at once, and the same ping again much later. */
static inline bool is_next_ping(const struct turns *turns, const struct part *part)
{
	return turns->exchange.is_prompt && part->bytes == turns->last_server_bytes &&
	       part->bytes <= HEARTBEAT_BYTES &&
	       time_between(turns->last_ns, part->ns) >= HEARTBEAT_SECONDS * 1000000000ULL;
}
