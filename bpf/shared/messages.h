/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The class of a message, from its first bytes. Nothing else of it is kept. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/*
 * The kernel verifies such a function once, whoever calls it. It must then test its pointers, and
 * return a number.
 */
#ifdef __bpf__
#define VERIFIED_ONCE __attribute__((noinline))
#else
#define VERIFIED_ONCE static inline
#endif

enum {
	HEAD_BYTES = 24,
	TLS_HEADER_BYTES = 5,
	HTTP2_HEADER_BYTES = 9,
};

/* Bytes past `length` are 0. */
struct head {
	__u8 bytes[HEAD_BYTES];
	__u32 length;
} __attribute__((aligned(8)));

enum tls_record {
	TLS_NONE,
	TLS_CHANGE_CIPHER = 20,
	TLS_ALERT,
	TLS_HANDSHAKE,
	TLS_DATA, /* in TLS 1.3, also all of the others once they are encrypted */
};

enum {
	TLS_LONGEST_RECORD = 16384 + 2048,
	/* What encryption adds to a record: its type and a tag, or a nonce and a tag. */
	TLS13_OVERHEAD = 17,
	TLS12_OVERHEAD = 24,
	TLS13_PADDED_OVERHEAD = TLS13_OVERHEAD + 16, /* Java's */
	TLS_ALERT_BYTES = 2,
};

static inline __u32 big_endian_16(const __u8 *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static inline __u32 tls_record_length(const struct head *head)
{
	return big_endian_16(head->bytes + 3);
}

static inline enum tls_record tls_record_type(const struct head *head)
{
	const __u8 *bytes = head->bytes;

	if (head->length < TLS_HEADER_BYTES || bytes[0] < TLS_CHANGE_CIPHER ||
	    bytes[0] > TLS_DATA || bytes[1] != 3 || bytes[2] > 4 ||
	    tls_record_length(head) > TLS_LONGEST_RECORD)
		return TLS_NONE;
	return bytes[0];
}

/* Up to eight characters, which the compiler turns into one comparison. */
static inline __attribute__((always_inline)) bool has_text(const __u8 *bytes, const char *text)
{
	__u8 difference = 0;

	for (unsigned i = 0; i < 8 && text[i]; i++)
		difference |= bytes[i] ^ (__u8)text[i];
	return !difference;
}

static inline bool is_capital(__u8 byte)
{
	return byte >= 'A' && byte <= 'Z';
}

static inline bool is_decimal(__u8 byte)
{
	return byte >= '0' && byte <= '9';
}

/* Whether it is a method and a path, as in "GET /" or "PROPFIND /". */
VERIFIED_ONCE int is_http_request(const struct head *head)
{
	for (int i = 0; head && i < 10; i++) {
		if (!is_capital(head->bytes[i]))
			return i >= 3 && has_text(head->bytes + i, " /");
	}
	return false;
}

/* As far as its bytes go. Every method begins with three capitals. */
static inline bool may_be_http_request(const struct head *head)
{
	return (head->length < 1 || is_capital(head->bytes[0])) &&
	       (head->length < 2 || is_capital(head->bytes[1])) &&
	       (head->length < 3 || is_capital(head->bytes[2]));
}

/* 0 unless it is the start of an answer, as in "HTTP/1.1 200". */
static inline __u32 http_status(const struct head *head)
{
	const __u8 *code = head->bytes + 9;

	if (!has_text(head->bytes, "HTTP/1.") || !is_decimal(code[0]) || !is_decimal(code[1]) ||
	    !is_decimal(code[2]))
		return 0;
	return (code[0] - '0') * 100 + (code[1] - '0') * 10 + (code[2] - '0');
}

static inline bool is_last_http_chunk(const struct head *head)
{
	return has_text(head->bytes, "0\r\n\r\n");
}

static inline bool is_event_field(const __u8 *bytes)
{
	return has_text(bytes, "data:") || has_text(bytes, "event:") || has_text(bytes, "id:");
}

/* A server-sent event, bare or after the size of its chunk. */
VERIFIED_ONCE int is_server_sent_event(const struct head *head)
{
	if (!head)
		return false;
	for (int i = 1; i <= 4; i++) {
		if (has_text(head->bytes + i, "\r\n"))
			return is_event_field(head->bytes + i + 2);
	}
	return is_event_field(head->bytes);
}

enum http2_frame {
	HTTP2_HEADERS = 1,
	HTTP2_SETTINGS = 4,
	HTTP2_PING = 6,
	HTTP2_GO_AWAY = 7,
	HTTP2_WINDOW_UPDATE = 8,
};

enum {
	HTTP2_END_HEADERS = 0x4,
	HTTP2_FLAGS_OF_HEADERS = 0x2d,
	HTTP2_PING_BYTES = HTTP2_HEADER_BYTES + 8,
};

static inline bool is_http2_preface(const struct head *head)
{
	return has_text(head->bytes, "PRI * HT");
}

static inline __u32 http2_stream(const struct head *head)
{
	return big_endian_16(head->bytes + 5) << 16 | big_endian_16(head->bytes + 7);
}

static inline bool is_http2_ping(const struct head *head)
{
	const __u8 *bytes = head->bytes;

	return head->length >= HTTP2_HEADER_BYTES && !bytes[0] && big_endian_16(bytes + 1) == 8 &&
	       bytes[3] == HTTP2_PING && bytes[4] <= 1 && !http2_stream(head);
}

static inline bool is_http2_headers(const struct head *head)
{
	const __u8 *bytes = head->bytes;

	return head->length >= HTTP2_HEADER_BYTES && !bytes[0] && bytes[1] <= 0x40 &&
	       bytes[3] == HTTP2_HEADERS && bytes[4] & HTTP2_END_HEADERS &&
	       !(bytes[4] & ~HTTP2_FLAGS_OF_HEADERS) && bytes[5] < 0x80 && bytes[8] & 1;
}

/* The whole length of a frame that only keeps the connection going, or else 0. */
static inline __u32 http2_control_length(const struct head *head)
{
	__u8 type = head->bytes[3];
	bool is_control = type == HTTP2_SETTINGS || type == HTTP2_PING || type == HTTP2_GO_AWAY ||
			  type == HTTP2_WINDOW_UPDATE;

	if (head->length < HTTP2_HEADER_BYTES || head->bytes[0] || head->bytes[1] || !is_control)
		return 0;
	return HTTP2_HEADER_BYTES + head->bytes[2];
}

enum {
	WEBSOCKET_TEXT = 0x81,
	WEBSOCKET_BINARY = 0x82,
	WEBSOCKET_CLOSE = 0x88,
	WEBSOCKET_PONG = 0x8a,
	WEBSOCKET_IS_MASKED = 0x80,
	WEBSOCKET_LONG_LENGTH = 126,
};

static inline bool is_websocket_control(const struct head *head)
{
	return head->bytes[0] >= WEBSOCKET_CLOSE && head->bytes[0] <= WEBSOCKET_PONG;
}

/* The whole length of a WebSocket frame, or else 0. A client masks its frames, and a server not. */
static inline __u32 websocket_frame_length(const struct head *head, bool from_client)
{
	const __u8 *bytes = head->bytes;
	bool is_data = bytes[0] == WEBSOCKET_TEXT || bytes[0] == WEBSOCKET_BINARY;
	bool is_masked = bytes[1] & WEBSOCKET_IS_MASKED;
	__u32 header = is_masked ? 6 : 2, length = bytes[1] & ~WEBSOCKET_IS_MASKED;

	if (head->length < 2 || !(is_data || is_websocket_control(head)) ||
	    is_masked != from_client)
		return 0;
	if (length == WEBSOCKET_LONG_LENGTH)
		return header + 2 + big_endian_16(bytes + 2);
	return header + length;
}

/*
 * A MongoDB driver's `hello`, which the server holds until something changes. It is an OP_MSG,
 * number 2013, that allows several answers.
 */
static inline bool is_mongodb_heartbeat(const struct head *head)
{
	const __u8 *bytes = head->bytes;

	return bytes[12] == 0xdd && bytes[13] == 0x07 && !bytes[14] && !bytes[15] && bytes[18] & 1;
}

/*
 * Reads a line of Redis's protocol, such as "*3\r\n" or "$12\r\n". Returns the number times 16,
 * plus the length of the line, or else 0.
 */
VERIFIED_ONCE int redis_line(const struct head *head, __u32 first_byte)
{
	int number = 0;

	if (!head || head->bytes[0] != first_byte)
		return 0;
	for (int i = 1; i <= 7; i++) {
		if (head->bytes[i] == '\r')
			return i > 1 ? number * 16 + i + 2 : 0;
		if (!is_decimal(head->bytes[i]))
			return 0;
		number = number * 10 + head->bytes[i] - '0';
	}
	return 0;
}
