/* Tells stalls from idle time: a wait is a stall if somebody is waiting for the thread. */
#pragma once

#include "core/analysis/judge/judgement.h"

struct judged_wait {
	const struct stack_shape *shape;
	enum reason reason;
	uint32_t evidence;
	char state; /* or 0 */
};

/* By one wait's own evidence and the rules. */
struct judgement judge_wait(const struct judged_wait *wait);

/* Gives a kind to each wait that has none. Each side of a comparison is judged alone. */
void judge_waits(struct waits *waits, struct classifier *classifier);

/* Whether a thread can wait like this for lack of work. */
bool can_be_idle(enum reason reason, char state);

/* Where no stall accounts for the requests' time, any thread that waited meanwhile may. */
void doubt_idle_time(struct waits *waits, enum side_index side);
