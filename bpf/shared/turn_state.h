/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What bpf/shared/turns.h knows of a connection, what it is told, and what it tells. */
#pragma once

#include "bpf/shared/evidence.h"
#include "bpf/shared/messages.h"

enum {
	/* Parts of one message follow each other faster than this. */
	LEAST_PAUSE_NS = 1000000,
	/* Whoever acts this soon after a message was waiting for it, or does not wait for an
	 * answer. */
	PROMPT_NS = 20000000,
	/* A client that asks this soon after its handshake connected for that request. */
	PROMPT_REQUEST_NS = 50000000,
	/* After this long at rest, a server that sends again pushes news. */
	PUSH_AFTER_NS = 1000000000,
	/* A part this large is of a longer message, and a pause after it is the network's. */
	BULK_PART_BYTES = 16384,
	STREAM_PAUSES = 4,
	/* A peer that has sent this much and was never answered expects no answer. */
	ONE_WAY_MESSAGES = 8,
	/* A connection shows its protocol within this many turns. */
	EARLY_TURNS = 4,
	/* In TLS, tickets and HTTP/2's own frames take turns too. Any length comes up in time. */
	EARLY_TURNS_IN_TLS = 8,
};

enum protocol {
	PROTOCOL_OF_TURNS, /* any other */
	PROTOCOL_HTTP1,
	PROTOCOL_TLS,
	PROTOCOL_HTTP2,
	PROTOCOL_HTTP2_IN_TLS,
	PROTOCOL_WEBSOCKET, /* or whatever else HTTP has switched to */
};

enum phase {
	PHASE_IDLE, /* no exchange is under way */
	PHASE_ASKED,
	PHASE_ANSWERED, /* as far as is known: more of the answer may follow */
};

enum handshake {
	HANDSHAKE_NONE,
	HANDSHAKE_HELLO,     /* the client has said hello */
	HANDSHAKE_FINISHING, /* the server has, and the client's next records are still no request
			      */
	HANDSHAKE_FINISHED,  /* its next one is */
};

enum party {
	CLIENT,
	SERVER,
};

/* What one read or send moved. */
struct part {
	__u64 ns;	   /* when it arrived or was sent */
	__u64 seen_ns;	   /* when the program read or sent it */
	__u64 arriving_ns; /* how long before `ns` its first byte came, if it is large */
	__u64 source;	   /* for peek_part() */
	__u32 source_count;
	__u32 bytes;
	struct head head; /* empty if the bytes cannot be read */
	__u8 from;	  /* an enum party */
	bool leaves_unread;
	/* Of the server's parts. */
	bool follows_rest;  /* the sender has waited for work since its last part, or is another */
	bool follows_sleep; /* the sender did not read the client's message, and has long slept */
	bool follows_timer; /* that sleep began before the message came */
};

/* A request, or a call, with its answer. */
struct exchange {
	__u64 opened_ns;
	__u64 queued_ns, upload_ns; /* until its first part was read, and until its last arrived */
	__u64 longest_pause_ns;
	__u64 alert_ns; /* of a record that is either the answer's last, or the server's goodbye */
	__u32 answer_bytes, first_part_mark;
	__u8 pauses;
	bool is_http;
	bool is_counted;
	bool is_first_in_tls;
	bool may_be_closing; /* the client's message may be TLS's goodbye */
	bool may_be_cut_off; /* the server's may be */
	bool is_heartbeat;
	bool is_reaction; /* to a push, as an acknowledgement is */
	bool is_prompt;	  /* it follows the server's last message at once */
	bool came_early;  /* before the last answer */
	bool client_paused, paused_at_rest;
	bool has_second_answer; /* if it ends as a stream, those were that stream's messages */
	bool is_interim;	/* the answer so far is none: HTTP's 1xx, or TLS's own records */
	bool has_status;
	bool has_events, has_last_chunk;
	bool is_abandoned;
};

/* How far bpf/shared/tls.h has followed the client's records. */
struct tls {
	struct head header; /* of the next record, as far as it has come */
	__u32 record_left;
	__u8 client_overhead; /* what encryption adds to a record, or 0 if that is not known */
	__u8 hello_bytes;     /* of the server's, up to its cipher suite */
	__u8 encrypted_records;
	__u8 turns; /* since the handshake */
	bool is_followed;
	bool is_version_12, has_short_hash;
	bool has_changed_cipher, has_request;
};

struct turns {
	struct exchange exchange;
	struct tls tls;
	__u64 last_ns; /* of the last part */
	__u64 handshake_began_ns, handshake_ended_ns;
	__u64 closed_ns; /* by whoever was first */
	__u64 last_latency_ns;
	struct head head; /* of the current message, however it was split */
	__u32 number;	  /* of the exchange */
	__u32 skipped[2]; /* the rest of a record that tells nothing more, by party */
	__u32 last_server_bytes;
	__u8 protocol, phase, handshake, closed_by;
	__u8 messages; /* of the client's, in a row */
	bool is_served;
	bool has_unknown_past;
	bool was_answered;
	bool has_one_way_messages;
	bool last_was_bulk, last_was_push;
	bool left_unread, sent_past_unread;
	bool has_pinged[2];
	bool has_overlapped;
	bool is_polling; /* its exchanges follow at once, and each ends after the same long time */
};

/* What a part, or a closing, changes. The last exchange that was counted stays open to change. */
struct outcome {
	__u64 latency_ns;    /* count an exchange of this length */
	__u64 queued_ns;     /* and this part of it */
	__u64 unanswered_ns; /* count one that got no answer in this time */
	__u64 stream_ns;     /* count a stream that has lasted this long */
	__u64 upload_ns;
	__u8 uncounted;	 /* an enum uncounted, for a turn that is no exchange to count */
	bool takes_back; /* the last that was counted */
	bool is_error;
	bool opens;   /* the thread that read this holds a request */
	bool answers; /* nobody holds it any more */
	bool resumes; /* the answer goes on after a pause */
	bool is_push;
};

/* Each program defines this. It reads a part from an offset on, and leaves what it cannot empty. */
VERIFIED_ONCE int peek_part(const struct part *part, __u32 offset, struct head *head_ret);

static inline __u64 time_between(__u64 earlier_ns, __u64 later_ns)
{
	return later_ns > earlier_ns ? later_ns - earlier_ns : 0;
}

static inline bool has_requests(const struct turns *turns)
{
	return turns->protocol < PROTOCOL_HTTP2;
}

static inline bool is_owed_answer(const struct turns *turns)
{
	const struct exchange *exchange = &turns->exchange;
	bool is_open = turns->phase == PHASE_ASKED ||
		       (turns->phase == PHASE_ANSWERED && exchange->is_interim);

	if (!is_open || exchange->may_be_closing || exchange->is_heartbeat || exchange->is_reaction)
		return false;
	return turns->was_answered || turns->messages < ONE_WAY_MESSAGES;
}

/* Adds a part's first bytes to a message's, up to `wanted`. Returns how many it took. */
VERIFIED_ONCE int extend_head(struct head *head, const struct head *more, __u32 wanted)
{
	if (!head || !more)
		return 0;

	__u32 had = head->length;

	if (had >= wanted)
		return 0;

	__u32 taken = more->length < wanted - had ? more->length : wanted - had;

	for (__u32 i = 0; i < HEAD_BYTES && i < taken; i++) {
		__u64 place = had + i;

		__asm__ volatile("" : "+r"(place)); /* keeps the test, which the verifier needs */
		if (place < HEAD_BYTES)
			head->bytes[place] = more->bytes[i];
	}
	head->length += taken;
	return (int)taken;
}
