/* The requests that a program served, and the calls that it made, by the port or socket. */
#pragma once

#include "core/profile/stats.h"
#include "core/profile/time_series.h"

enum endpoint_role {
	ENDPOINT_SERVED,
	ENDPOINT_CALLED,
	ENDPOINT_ROLE_COUNT,
};

/* Why some of a port's traffic is not counted. */
enum uncounted_reason {
	/* These hide requests. Where they are common, the port's other figures would mislead. */
	UNCOUNTED_FOR_HTTP2,
	UNCOUNTED_FOR_OVERLAP,	  /* a second request came before the answer to the first */
	UNCOUNTED_FOR_ENCRYPTION, /* the answer may be TLS's word that the server is closing */
	UNCOUNTED_FOR_FULL_TABLE,
	/* These are no requests. */
	UNCOUNTED_FOR_WEBSOCKET,
	UNCOUNTED_FOR_PUSH,
	UNCOUNTED_FOR_STREAM,
	UNCOUNTED_REASON_COUNT,
};

/* Why the process behind a peer was not followed, though its calls take long. */
enum unfollowed {
	UNFOLLOWED_NOT_TRIED,
	UNFOLLOWED_REMOTE,
	UNFOLLOWED_HIDDEN, /* it is on this host, but no process that we can see has the other end
			    */
	UNFOLLOWED_AMBIGUOUS, /* unrelated processes share the other end */
	UNFOLLOWED_REFUSED,   /* it is not ours to trace */
	UNFOLLOWED_LIMIT,
	UNFOLLOWED_COUNT,
};

/* As files have them. The first is NULL. */
extern const char *const unfollowed_names[UNFOLLOWED_COUNT];

/* An exchange is a request with its answer, from the first byte of one to the last of the other. */
struct endpoint {
	enum endpoint_role role;
	char *name; /* printable: "port 5432" */
	uint64_t total_ns;
	struct wait_stats lengths; /* only the count, the longest, the histogram and `estimated` */
	uint64_t open, open_ns;	   /* unanswered at the end, and their time within the recording */
	uint64_t continued,
		continued_ns; /* the same, but the next interval has them; see continuity.h */
	uint64_t unanswered, unanswered_ns; /* those whose connection was closed first */
	uint64_t left_last; /* of those, the ones whose clients left together, after the last
			       request */
	uint64_t errors;    /* answers with HTTP's status 5xx */
	uint64_t uncounted[UNCOUNTED_REASON_COUNT]; /* turns on its connections */
	uint64_t withheld; /* turns, if too many are uncounted for the port to have any figures */

	/* Of those served. */
	uint64_t queued_ns;			     /* from arrival until the program read them */
	uint64_t connections, connections_queued_ns; /* the same, of first requests alone */
	uint64_t upload_ns; /* from the first read until the last of the request arrived */

	/* Of those called: the part of the time, open or not, for which a request was open. */
	uint64_t for_requests_ns;
	uint64_t joined, joined_ns; /* calls for a target, while their callee was traced */
	uint64_t others_ns;	    /* of a followed service's calls for its other clients */
	uint64_t pool_size;	    /* its connections at the end; the most in any recording */
	enum unfollowed unfollowed;

	/* The network's parts. All but the first are within the calls' time. */
	uint64_t connects, connect_ns, connects_retried;
	uint64_t round_trip_ns, retransmits, retransmit_ns;
	uint64_t nagle_ns;	 /* held back by the program's own socket; also of those served */
	uint64_t delayed_ack_ns; /* pauses in replies, as long as the peer's would make them */
	uint64_t window_ns;	 /* while the peer had no room for more */

	struct time_series series;
	uint32_t service;   /* that serves it, or that made the calls */
	uint32_t callee;    /* the traced service that took the calls, or 0 */
	uint32_t recording; /* among the details' ids; 0 in a sum over recordings */
};

/* In order of role, name, service and recording. */
struct endpoints {
	struct endpoint *at;
	size_t count, capacity;
};

void endpoint_free(struct endpoint *endpoint);
void endpoints_free(struct endpoints *endpoints);

/* Copies it, or adds it to the one with the same role, name, service and recording. */
void endpoints_add(struct endpoints *endpoints, const struct endpoint *more);

/* The calls to one peer, which may be NULL. It is a view into the list, so do not free it. */
struct endpoints endpoints_called(const struct endpoints *endpoints, const char *peer);

/* The order of a list. Adding to one is fastest in that order. */
int endpoint_compare(const void *left, const void *right);

/* Adds the figures alone. */
void endpoint_merge(struct endpoint *into, const struct endpoint *from);

/*
 * How many exchanges the recording's waits add up to. Those that were open at its end, and as many
 * at its start, are not counted but have waits in it.
 */
double endpoint_exchanges(const struct endpoint *endpoint);

/* Takes its figures away if many of its requests are hidden. */
void endpoint_withhold_if_unsure(struct endpoint *endpoint);

/* Whether enough of its traffic is uncounted to be worth saying, and the main reason. */
bool endpoint_has_uncounted(const struct endpoint *endpoint);
enum uncounted_reason endpoint_main_uncounted(const struct endpoint *endpoint);

/* Every count, with its key in files. Ends in a row without a name. */
extern const struct endpoint_key {
	const char *name;
	size_t offset;
} endpoint_keys[];

static inline uint64_t *endpoint_count(const struct endpoint *endpoint,
				       const struct endpoint_key *key)
{
	return (uint64_t *)((char *)endpoint + key->offset);
}
