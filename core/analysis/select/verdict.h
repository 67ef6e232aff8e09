/* What judging says of a wait, beside its kind. */
#pragma once

#include "core/util/base.h"

/* Who waits for the thread. */
enum demand {
	DEMAND_UNKNOWN,
	DEMAND_REQUEST, /* a client, whose request the thread holds up */
	DEMAND_CALLS,	/* clients of an event loop, whose calls are out */
	DEMAND_HELPER,	/* clients of an event loop, for which another thread computes */
	DEMAND_HOLDER,	/* a thread that has a request */
	DEMAND_TASK,	/* whoever put the thread's task into a queue */
	DEMAND_JOB,	/* whoever started the program */
	DEMAND_JOB_HOLDER,
	DEMAND_USER, /* the user says that it is a stall */
	DEMAND_BACKGROUND,
	DEMAND_HOUSEKEEPING, /* nobody, and a rule says that this is usual */
};

/* Whether its time is part of a request's. */
static inline bool is_for_requests(enum demand demand)
{
	return demand == DEMAND_REQUEST || demand == DEMAND_CALLS || demand == DEMAND_HELPER;
}

static inline bool holds_up_clients(enum demand demand)
{
	return is_for_requests(demand) || demand == DEMAND_HOLDER;
}

static inline bool is_background(enum demand demand)
{
	return demand == DEMAND_BACKGROUND || demand == DEMAND_HOUSEKEEPING;
}

/* What decided a wait's kind. Outside judge/, it only chooses a sentence. */
enum grounds {
	GROUNDS_NONE, /* its file says so */
	GROUNDS_PATTERN,
	GROUNDS_USERS_RULE,
	GROUNDS_RULE,
	GROUNDS_RUNNABLE,
	GROUNDS_REASON,
	GROUNDS_SAMPLES,

	/* A client waited for it. */
	GROUNDS_REQUEST,
	GROUNDS_UPSTREAM,
	GROUNDS_LOOP_BEHIND_THREAD,
	GROUNDS_UNSERVED,
	GROUNDS_UNSERVED_GUESS,
	GROUNDS_HOLDER,

	GROUNDS_HANDLER,
	GROUNDS_JOB,
	GROUNDS_JOB_HOLDER,
	GROUNDS_UNREAD_INPUT,

	/* Nobody waited for it. */
	GROUNDS_BACKGROUND,
	GROUNDS_BACKGROUND_RULE,
	GROUNDS_NEW_WORK,
	GROUNDS_LOOP_WITH_REQUESTS,
	GROUNDS_INPUT,
	GROUNDS_CHILD,
	GROUNDS_NO_REQUEST,
	GROUNDS_OTHERS_REQUEST,

	/* Unsure. */
	GROUNDS_UNASKED_CALL,
	GROUNDS_SILENT_PEER,
	GROUNDS_LONG_REQUEST,
	GROUNDS_LONG_POLL,
	GROUNDS_UNEXPLAINED_REQUESTS,
	GROUNDS_NO_STACK,
	GROUNDS_SHAPE,
	GROUNDS_COUNT,
};
