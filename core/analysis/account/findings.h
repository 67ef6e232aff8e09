/* Waits grouped by what a programmer would call them: a reason, a function, and what it called. */
#pragma once

#include "core/analysis/account/account.h"
#include "core/analysis/account/call_sites.h"
#include "core/analysis/account/chain.h"
#include "core/analysis/account/compared.h"
#include "core/analysis/account/moment.h"
#include "core/analysis/account/scale.h"
#include "core/analysis/account/tally.h"

enum {
	MAX_CALLERS = 3,
	MAX_MARKS = 8, /* the findings that have a number in a picture */
};

struct finding_side {
	uint64_t weight;
	uint64_t counted_weight; /* the part that the stats describe */
	struct wait_stats stats;
	uint64_t threads;	     /* 0 if unknown */
	uint64_t blocked_throughout; /* threads that were in one such wait from start to end */
	double accounted_ns;	     /* its time in its service's account; see shares.h */

	/* Only in a comparison. */
	struct tally tally;
	double calls_each; /* to its peer, for each request of its service */
};

struct finding {
	enum reason reason;
	enum wait_kind kind;
	uint64_t id; /* the same on both sides of a comparison */
	/* Names, each 0 where there is none. */
	uint32_t function; /* the nearest frame of the program's own code */
	uint32_t callee;
	uint32_t callers[MAX_CALLERS]; /* of the heaviest stack, from the nearest */
	uint32_t thread;	       /* the thread group with the most weight */
	size_t other_thread_groups;
	enum loop loop;
	bool is_in_event_loop;	    /* it waits for any event, and not for one call */
	uint32_t dependency_caller; /* the program's own frame, if the function is a dependency's */
	struct finding_side sides[SIDE_COUNT];
	double figures[SIDE_COUNT];
	enum presence presence;
	struct change change; /* from the one figure to the other */

	/* Of its heaviest stack. */
	uint64_t stack_key; /* 0 if it has none */
	enum grounds grounds;
	enum demand demand;
	bool is_guess;
	uint32_t evidence;
	double waits_per_request; /* of those requests that had any, or 0 if that is not known */
	const struct name_rule *rule; /* that judged it, or NULL */
	const char *words;	      /* a rule's for what it waits for, or NULL */
	const char *pinned_by;	      /* what keeps its task on the thread, or NULL */
	bool is_for_pool;	      /* for one of a limited number of places */
	uint32_t program_caller; /* the executable's frame, if the function is a shared library's */

	/* Of a wait for a CPU: a rule's words for the work that most of it interrupted, or NULL. */
	const char *activity;

	/* Only in a comparison. */
	bool is_queue;	/* it is the time in a queue, and all else describes the workers' main wait
			 */
	bool is_parked; /* it is the time in which no thread works or waits for a request */
	bool is_for_own_requests; /* its figures are for each request that has such a wait */
	double queue_change;	  /* as a figure: that of the time in a queue behind it */
	uint32_t moved_from;	  /* the function that had this wait before, or 0 */

	/* The rest is of one side: the one that has more of it. */
	enum side_index described;
	uint32_t service; /* its id */
	struct chain chain;
	double cost_ns; /* its time or, for an event loop, that of the calls that it waited for */
	double request_ns;    /* the part of that which is some request's own */
	const char *upstream; /* the peer of those calls, or NULL */
	uint64_t calls;
	uint32_t sender;     /* the function that most of them were sent from, or 0 */
	const char *peer;    /* known from the calls, where its causes lack it */
	bool is_held_answer; /* no thread waits: the kernel has the answer */
	bool is_of_tasks;    /* suspended ones, whose stacks are in a profile of their own */
	double rank;
	size_t order;

	/* These are set only where findings_have_answer(). */
	double worker_ns;	 /* for which it kept the service's workers from other requests */
	double busy_share;	 /* that, of all their busy time */
	double queue_ns;	 /* of other requests, meanwhile */
	double function_share;	 /* of its time; less than 1 if it has many call sites */
	size_t sites;		 /* the number of those, or 0 for one */
	uint32_t telling_caller; /* the caller that sets it apart from others of its function */
	uint32_t handler; /* the program's first function for its requests, if they share one */
	struct {
		uint32_t service, function;
	} caller;	   /* of another service, whose calls it holds up; or zeroed */
	double gil_ns;	   /* for which requests waited for the interpreter's lock meanwhile */
	bool is_passed_on; /* to the finding of the service that it calls */
	bool is_in_bursts; /* of computing: only the long runs, which make a few requests slow */
	struct moment worst;
	const struct finding
		*in_site; /* the same one, as seen with the followed processes; or NULL */
};

enum answer {
	ANSWER_STALLS,
	ANSWER_UNSURE,
	ANSWER_HEALTHY,
};

struct finding_list {
	struct finding *at;
	size_t count, capacity;
};

/* Each list is in order of cost or, for a comparison, of change. */
struct findings {
	struct finding_list stalls; /* those worth naming */
	struct finding_list minor;
	struct finding_list idle, running;
	struct wait_totals totals;

	/* These are set only where findings_have_answer(). */
	enum answer answer;
	struct accounts accounts; /* of each service, in order of id */
	struct account requests;  /* a copy of the one that users meet: the front */
	uint64_t unsure_weight;
	uint32_t opaque_frame; /* the name of one in a runtime whose work cannot be seen, or 0 */

	struct time_shares *shares; /* see shares.h */

	struct call_sites sites;
	struct site *whole[SIDE_COUNT]; /* see site.h */
	struct comparison compared;	/* of a comparison */
};

/*
 * Groups the waits of one side by call site. The findings are not ranked, and have their figures in
 * sides[AFTER]. If `ids_ret` is given, it gets the finding of each of that side's waits.
 */
void findings_group(struct findings *findings_ret, const struct waits *waits, enum side_index side,
		    uint64_t *ids_ret);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);

/* The place among the stalls, from 1, of the finding that has this call site. Else 0. */
size_t findings_place_of_site(const struct findings *findings, uint64_t site);
/* Sets each wait's `finding`. They are the threads' or the tasks' that were gathered. */
void findings_number_waits(const struct findings *findings, struct waits *waits, bool of_tasks);

/* NULL where the findings have no answer. */
const struct account *findings_account(const struct findings *findings, uint32_t service_id);

/* The peer that it waits for, or NULL. */
const char *finding_peer(const struct finding *finding);
/* How many requests it delayed with waits of their own, or 0 if that is not known. */
uint64_t finding_requests(const struct finding *finding);

/* Neither on a CPU, nor ready for one. */
static inline bool finding_is_blocked(const struct finding *finding)
{
	return !reason_is_cpu_wait(finding->reason) && finding->reason != REASON_RUNNING;
}

/* Whether it waits for a child or a pipe's far end, and that is not known to have blocked. */
static inline bool finding_may_await_busy_stage(const struct finding *finding)
{
	return (finding->reason == REASON_PIPE || finding->reason == REASON_CHILD) &&
	       chain_may_end_busy(&finding->chain);
}

static inline bool finding_is_computing(const struct finding *finding)
{
	return finding->reason == REASON_RUNNING && finding->kind == KIND_STALL &&
	       !finding->sides[finding->described].weight;
}

/* That another thread of the same pool, or some task, ends the wait goes without saying. */
static inline bool link_is_worth_naming(const struct finding *finding,
					const struct chain_link *link)
{
	bool is_anybody = link->thread == finding->thread && !link->process && !link->client;

	return link->is_explained || !(is_anybody || link->is_nameless);
}

/* Whether the findings are ranked, and add up to an answer. */
static inline bool findings_have_answer(const struct waits *waits)
{
	return waits->off_cpu && !waits->workers && !waits->profile->is_comparison;
}

/* Whether the count and the lengths cover all of its time. */
static inline bool finding_is_counted(const struct finding_side *side)
{
	return side->stats.count && side->counted_weight == side->weight;
}

/* In a closed loop, slower waits mean fewer of them, and the time per second hardly moves. */
bool finding_hides_slowdown(const struct finding *finding, const struct scale *scale);
