/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel programs tell of requests, and of who was waiting for a thread. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "bpf/shared/windows.h"

/* The same bits as in enum evidence, which explains them. */
enum seen {
	SEEN_REQUEST = 1 << 0,
	SEEN_REQUESTS_OPEN = 1 << 1,
	SEEN_WORKER = 1 << 2,
	SEEN_UNREAD_INPUT = 1 << 4,
	SEEN_ON_LISTENER = 1 << 6,
	SEEN_ON_CLIENT = 1 << 7,
	SEEN_ON_EVENTS = 1 << 8,
	SEEN_ON_STDIN = 1 << 9,
	SEEN_ON_PIPE = 1 << 10,
	SEEN_ON_MESSAGE = 1 << 11,
	SEEN_ON_REPLY = 1 << 12,
	SEEN_ON_ROOM = 1 << 13,
	/* These have other bits there. */
	SEEN_OTHER_CLIENT = 1 << 3,
	SEEN_ON_FILE = 1 << 5,
	SEEN_MEMORY_LIMIT = 1 << 14,
	SEEN_LONG_RUN = 1 << 15,

	SEEN_ON_NEW_WORK = SEEN_ON_LISTENER | SEEN_ON_CLIENT,
	SEEN_ON_ANYTHING = (SEEN_ON_ROOM << 1) - SEEN_ON_LISTENER,
};

/* What a sum's `holder` is. */
enum holder_kind {
	HOLDER_IS_NONE,
	HOLDER_IS_STACK,       /* where the thread that ended the wait had waited meanwhile */
	HOLDER_IS_RUNNING,     /* a resource with that thread's name */
	HOLDER_IS_NOT_SAMPLED, /* the same */
};

enum socket_use {
	ROLE_OTHER, /* a socket pair, netlink and the like */
	ROLE_LISTENER,
	ROLE_ACCEPTED,
	ROLE_DATAGRAM_SERVER,
	ROLE_CONNECTED,
};

enum {
	MAX_ENDPOINTS = 512,
	PER_CPU_ENDPOINTS = 32,
	/* These take in all for which the table has no room. */
	ENDPOINT_OTHER_SERVED = 0,
	ENDPOINT_OTHER_CALLED,
	ENDPOINT_OTHER_FOLLOWED, /* which nothing reads */
	FIRST_ENDPOINT,

	LATENCY_SHIFT = 10, /* the buckets of a latency count in about a microsecond */
	LATENCY_BUCKETS = 224,
	MAX_REQUEST_WAITS = 16,
	RUNNING_PLACE = MAX_REQUEST_WAITS - 1, /* of those: the samples on the CPU share one */
};

/* Why a turn on a connection is no request to count. core/profile/requests.h explains each. */
enum uncounted {
	UNCOUNTED_NONE,
	UNCOUNTED_HTTP2,
	UNCOUNTED_OVERLAP,
	UNCOUNTED_ENCRYPTED,
	UNCOUNTED_TABLE_FULL,
	UNCOUNTED_WEBSOCKET,
	UNCOUNTED_PUSH,
	UNCOUNTED_KINDS,
};

/* A correction can take one CPU's copy below zero; their sum is right. */
struct endpoint_totals {
	__u64 queued_ns, upload_ns, connections, connections_queued_ns, streams, for_requests_ns;
	__u64 unanswered, unanswered_ns, errors;
	__u64 open, open_ns; /* at the end, on connections that were closed too soon to be listed */
	__u64 joined, joined_ns;
	__u64 connects, connect_ns, connects_retried;
	__u64 round_trip_ns, retransmits, retransmit_ns, nagle_ns, delayed_ack_ns, window_ns;
	__u64 uncounted[UNCOUNTED_KINDS];
	struct activity segments; /* of answers, on the connections that are polled */
	struct {
		__u64 count, ns;
	} buckets[LATENCY_BUCKETS];
};

/* The waits of one request that have one stack. */
struct request_wait {
	__u64 stack, ns;
	__u64 since_ns;			    /* when the first of those began */
	__u64 pending_ns, pending_since_ns; /* not yet known to be the request's */
	__u16 evidence;
	__u8 state;
};

/* Alone, it is of a request with no waits, or corrects the latency of one that was sent before. */
struct slow_request_head {
	__u32 type;
	__u32 serial; /* of the thread that answered, or 0 in a correction */
	__u64 id;
	__u64 opened_ns, latency_ns, queued_ns;
	__u32 endpoint;
	__u32 counting; /* an enum counting */
};

struct slow_request_record {
	struct slow_request_head head;
	struct request_wait waits[MAX_REQUEST_WAITS];
};

/* An open file of a traced process, at the end of the recording. */
struct descriptor_record {
	__u32 pid, descriptor;
	__u64 inode;
	__u64 peer;	 /* a resource, or 0 */
	__u64 opened_ns; /* when its unanswered request or call began, or 0 */
	__u32 queued;	 /* connections that await accept(), or else 1 if it has unread data */
	__u16 if_read, if_in_epoll, if_written; /* the evidence of such a wait for it */
	__u16 endpoint;
	__u8 role;
	bool is_counted;      /* its open exchange is one to count */
	bool is_http;	      /* so its last message was a request for certain */
	bool was_used;	      /* during the recording */
	bool was_answered;    /* ever */
	bool is_unix;	      /* which keeps no times, so an earlier request leaves no trace */
	bool for_request;     /* of a call */
	__u32 drops, backlog; /* of a listener; the first counts from its creation */
};

/* One end of a connection, in any process. Both ends have the same key. */
struct socket_end {
	__u64 key, inode;
	__u32 pid;
	__u16 endpoint; /* if it is traced and has been used */
	bool is_served, is_traced;
	bool is_ours; /* a call that is made for a target */
	bool is_owed_answer;
};
