/* From a wait to the thread that ended it, and on to what that thread waited for. */
#pragma once

#include "core/analysis/judge/holders.h"

/* A thread that ended most of the waits before it in a chain. */
struct chain_link {
	uint32_t thread;    /* a name */
	bool is_explained;  /* else nothing below is known */
	enum reason reason; /* REASON_RUNNING if it did not wait */
	bool lacks_cpu;	    /* it ran, but was preempted for most of the time */
	uint32_t evidence;
	bool resource_is_peer;
	bool is_task;			     /* then `thread` is the function that took the lock */
	bool is_nameless;		     /* that function is not known */
	uint32_t function, callee, resource; /* names, each 0 where there is none */
	const char *words;		     /* a rule's, or NULL */
	uint32_t node;			     /* 0 if it did not wait */
	uint32_t process, client; /* names such as "psql (PID 655)", each 0 where there is none */
	bool awaits_client;	  /* then the next link, if any, is that client */
	double share;		  /* of the time of the waits before it */
};

struct chain {
	struct chain_link links[MAX_CHAIN];
	size_t count;
};

/* Whether its last thread is not known to have blocked. */
static inline bool chain_may_end_busy(const struct chain *chain)
{
	return chain->count && chain->links[chain->count - 1].reason == REASON_RUNNING;
}

/* The causes are those of waits that took `ns`, in a function and for a reason. */
struct chain_start {
	const struct causes *causes;
	uint64_t ns;
	uint32_t function;
	enum reason reason;
	const char *words;
};

struct chain holders_follow(const struct holder_index *index, const struct waits *waits,
			    struct classifier *classifier, struct chain_start start);
