/* The requests of a recording, and where their time went. */
#pragma once

#include "core/analysis/judge/classify.h"

enum request_part_kind {
	PART_QUEUED, /* it had arrived, and the program had not read it */
	PART_RUNNING,
	PART_WAITING,
	PART_UPSTREAM,
	PART_BEHIND_OTHERS, /* it had been read, and its thread was busy with other requests */
	PART_UNEXPLAINED,   /* no thread is known to have worked or waited for it */
	PART_OTHER,	    /* of slow requests: all but the waits that are tied to them */
	PART_UPLOAD,	    /* the client was still sending it */
};

struct request_part {
	enum request_part_kind kind;
	enum reason reason;
	const char *peer; /* of an upstream; it belongs to the profile */
	double ns;	  /* of all requests together */
};

/* Whether they are the same kind of time, of whatever length. */
bool request_parts_match(const struct request_part *a, const struct request_part *b);

struct requests {
	struct endpoint served; /* the sum over all ports, without a name */
	bool has_uncounted;	/* some port that is served has */
	uint64_t duration_ns;
	double whole_ns;		 /* the sum of the parts */
	LIST(struct request_part) parts; /* the largest first */
};

/* Their number and lengths alone, without the parts. */
void requests_count(struct requests *requests_ret, const struct details *details);
/* `tasks` may be NULL. */
void requests_summarize(struct requests *requests_ret, const struct waits *waits,
			const struct waits *tasks, enum side_index side);
void requests_free(struct requests *requests);

static inline bool requests_exist(const struct requests *requests)
{
	return requests->served.lengths.count || requests->served.open ||
	       requests->served.unanswered;
}

static inline double requests_mean_ns(const struct requests *requests)
{
	return (double)requests->served.total_ns / (double)MAX(requests->served.lengths.count, 1);
}

/* Whether those that were answered tell the story, and not those that never were. */
bool requests_flow(const struct requests *requests);

/* Whether none came or went during the recording, and so all were open throughout. */
static inline bool requests_predate_recording(const struct requests *requests)
{
	return !requests->served.lengths.count && !requests->served.unanswered &&
	       requests->served.open_ns / MAX(requests->served.open, 1) >= requests->duration_ns;
}

/* Whether enough of them fail so that the report must lead with it. */
bool requests_go_unanswered(const struct requests *requests);
bool requests_get_errors(const struct requests *requests);

double requests_part_ns(const struct requests *requests, enum request_part_kind kind);

/* Whether they are slow, and most of their time has no known cause. */
bool requests_are_unexplained(const struct requests *requests);
