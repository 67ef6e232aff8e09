/* Why a thread waits. */
#pragma once

#include "core/util/text.h"

/* Pictures store these numbers: add new reasons at the end. */
enum reason {
	REASON_OTHER,
	REASON_LOCK,
	REASON_CONDITION,
	REASON_DISK,
	REASON_PAGE_FAULT,
	REASON_RECLAIM,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_POLL,
	REASON_SLEEP,
	REASON_CHILD,
	REASON_PREEMPTED,
	REASON_THROTTLED,
	REASON_STOPPED,
	REASON_YIELDED,
	REASON_RUNNING, /* no wait, but time on the CPU */
	REASON_GIL,
	REASON_COUNT,
};

const char *reason_name(enum reason reason);
/* Takes a space, a hyphen or an underscore between words. */
bool reason_parse(struct slice name, enum reason *reason_ret);

/* Whether it is the machine's other work that decides how long such a wait takes. */
static inline bool reason_is_runner_noise(enum reason reason)
{
	return reason == REASON_PREEMPTED || reason == REASON_YIELDED;
}

static inline bool reason_is_cpu_wait(enum reason reason)
{
	return reason == REASON_PREEMPTED || reason == REASON_THROTTLED || reason == REASON_YIELDED;
}

/* The event loop that a thread works for. */
enum loop {
	LOOP_NONE,
	LOOP_TOKIO,
	LOOP_LIBUV,
	LOOP_EPOLL, /* no frame tells of this one */
	LOOP_COUNT,
};

extern const char *const loop_names[LOOP_COUNT];
