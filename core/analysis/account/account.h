/* One service's requests, and the parts that their time adds up from. */
#pragma once

#include "core/analysis/judge/classify.h"

enum request_part_kind {
	PART_QUEUED, /* it had arrived, and the program had not read it */
	PART_RUNNING,
	PART_WAITING,
	PART_UPSTREAM,
	PART_BEHIND_OTHERS, /* it had been read, and its thread was busy with other requests */
	PART_UNEXPLAINED,   /* no thread is known to have worked or waited for it */
	PART_OTHER,	    /* what is left where a filter kept only some waits */
	PART_UPLOAD,	    /* the client was still sending it */
	PART_HELD_BACK,	    /* the answer was, by Nagle's algorithm */
};

struct request_part {
	enum request_part_kind kind;
	enum reason reason;
	const char *peer; /* of an upstream; it belongs to the profile */
	double ns;	  /* of all requests together */
	uint64_t calls;	  /* to an upstream, or 0 if they are not counted */
	bool is_of_tasks; /* of a wait that is for no peer */
	bool is_for_pool;
	uint32_t callee; /* the id of the service that the upstream is, if that is traced */
};

/* Whether they are the same kind of time, of whatever length. */
bool request_parts_match(const struct request_part *a, const struct request_part *b);

/* Equal for parts that match. */
uint64_t request_part_key(const struct request_part *part);

/* Whether it can be a wait for the thread that makes the request's call. */
bool may_wait_for_caller(const struct request_part *part);

static inline bool request_part_is_queue(const struct request_part *part)
{
	return part->kind == PART_QUEUED || part->kind == PART_BEHIND_OTHERS;
}

/* In place of a service's id. */
#define ALL_SERVICES UINT32_MAX

struct account {
	uint32_t service_id;
	struct service service; /* borrows the profile's program and PIDs, if the file has them */
	struct endpoint served; /* the sum over its ports, without a name */
	const char *port;	/* the name of the busiest, or NULL */
	bool has_uncounted;	/* one of those has */
	uint64_t duration_ns;
	double whole_ns;		 /* the sum of the parts */
	double wait_scale;		 /* by which the waits were shrunk to fit into that */
	double share_in_calls;		 /* of the waits that may be for a thread that calls */
	bool has_no_idle_worker;	 /* while requests are open */
	LIST(struct request_part) parts; /* the largest first */
	struct hashmap part_of_key;	 /* counting from 1 */
};

struct accounts {
	struct account *at;
	size_t count, capacity;
};

static inline bool account_covers(const struct account *account, uint32_t service_id)
{
	return account->service_id == ALL_SERVICES || account->service_id == service_id;
}

/* The number of requests and their lengths alone, without the parts. */
void account_count(struct account *account_ret, const struct details *details, uint32_t service_id);
/* `tasks` may be NULL. */
void account_make(struct account *account_ret, const struct waits *waits, const struct waits *tasks,
		  enum side_index side, uint32_t service_id);
void account_free(struct account *requests);

/* Each returns NULL if there is none. */
const struct request_part *account_part_like(const struct account *account,
					     const struct request_part *like);
const struct account *accounts_find(const struct accounts *accounts, uint32_t service_id);
void accounts_free(struct accounts *accounts);

static inline bool requests_exist(const struct account *requests)
{
	return requests->served.lengths.count || requests->served.open ||
	       requests->served.unanswered;
}

static inline double requests_mean_ns(const struct account *requests)
{
	return (double)requests->served.total_ns / (double)MAX(requests->served.lengths.count, 1);
}

/* Whether enough were answered and counted to tell how long that takes. */
bool requests_have_latency(const struct account *requests);
/* Whether those that were answered tell the story, and not those that never were. */
bool requests_flow(const struct account *requests);

/* Whether none came or went during the recording, and so all were open throughout. */
static inline bool requests_predate_recording(const struct account *requests)
{
	return !requests->served.lengths.count && !requests->served.unanswered &&
	       requests->served.open_ns / MAX(requests->served.open, 1) >= requests->duration_ns;
}

/* Those whose connection was closed first, but for the clients of a load test that ends. */
uint64_t requests_given_up(const struct account *requests);
/* Whether enough of them fail so that the report must lead with it. */
bool requests_go_unanswered(const struct account *requests);
bool requests_get_errors(const struct account *requests);

/* Whether some take far longer than the rest, and have much of the time. */
bool requests_have_tail(const struct account *requests);
/* How many were open at once, on average in the fullest second. */
double requests_at_once(const struct account *requests);

/* Whether samples of tasks are near enough to the calls' exact time to be a measure of that. */
bool is_time_of_calls(double tasks_ns, double calls_ns);

/* The sum of a service's calls to a peer, for the caller to free. */
struct endpoint calls_to_peer(const struct details *details, uint32_t service, const char *peer);

/* Unread, or behind other requests. */
double requests_queue_ns(const struct account *requests);
/* Behind other threads, and not for a quota. */
double requests_cpu_wait_ns(const struct account *requests);
double requests_part_ns(const struct account *requests, enum request_part_kind kind);

/* Whether they are slow, and most of their time has no known place. */
bool requests_are_unexplained(const struct account *requests);
/* The same, or it is in tasks that are only known to wait. */
bool requests_lack_cause(const struct account *requests);
