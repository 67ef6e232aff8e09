#include "core/analysis/judge/judgement.h"

static const enum demand demands[GROUNDS_COUNT] = {
	[GROUNDS_PATTERN] = DEMAND_USER,
	[GROUNDS_USERS_RULE] = DEMAND_USER,
	[GROUNDS_REQUEST] = DEMAND_REQUEST,
	[GROUNDS_UNSERVED] = DEMAND_REQUEST,
	[GROUNDS_UNSERVED_GUESS] = DEMAND_REQUEST,
	[GROUNDS_UPSTREAM] = DEMAND_CALLS,
	[GROUNDS_LOOP_BEHIND_THREAD] = DEMAND_HELPER,
	[GROUNDS_HOLDER] = DEMAND_HOLDER,
	[GROUNDS_HANDLER] = DEMAND_TASK,
	[GROUNDS_JOB] = DEMAND_JOB,
	[GROUNDS_UNREAD_INPUT] = DEMAND_JOB,
	[GROUNDS_JOB_HOLDER] = DEMAND_JOB_HOLDER,
	[GROUNDS_BACKGROUND] = DEMAND_BACKGROUND,
	[GROUNDS_BACKGROUND_RULE] = DEMAND_HOUSEKEEPING,
};

enum demand demand_of(struct judgement judgement)
{
	return demands[judgement.grounds];
}

void wait_decide(struct classified_stack *wait, struct judgement judgement)
{
	wait->kind = judgement.kind;
	wait->grounds = judgement.grounds;
	wait->demand = demand_of(judgement);
	wait->is_guess =
		judgement.grounds == GROUNDS_SHAPE || judgement.grounds == GROUNDS_UNSERVED_GUESS;
}
