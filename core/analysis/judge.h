/* Tells stalls from idle time: a wait is a stall if somebody is waiting for the thread. */
#pragma once

#include "core/analysis/classify.h"

struct judgement {
	enum wait_kind kind; /* KIND_UNDECIDED leaves it to the shape of the tree */
	enum grounds grounds;
};

struct judged_wait {
	const struct stack_shape *shape;
	enum reason reason;
	uint32_t evidence;
	char state; /* or 0 */
};

/* By one wait's own evidence and the rules. */
struct judgement judge_wait(const struct judged_wait *wait);

/* Gives a kind to each wait of one side that has none, whatever the other side holds. */
void judge_side(struct waits *waits, enum side_index side, struct classifier *classifier);

/* Whether a thread can wait like this for lack of work. */
bool can_be_idle(enum reason reason, char state);

/* Whether a client is known to have waited for it. */
static inline bool holds_up_clients(enum grounds grounds)
{
	return grounds >= GROUNDS_REQUEST && grounds <= GROUNDS_HOLDER;
}

static inline bool is_background(enum grounds grounds)
{
	return grounds == GROUNDS_BACKGROUND || grounds == GROUNDS_BACKGROUND_RULE;
}

static inline bool is_guess(enum grounds grounds)
{
	return grounds == GROUNDS_SHAPE || grounds == GROUNDS_UNSERVED_GUESS;
}
