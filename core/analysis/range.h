/* --from and --to: a profile of only some of a recording's time, from its wait events. */
#pragma once

#include "core/analysis/classify.h"

static inline bool range_is_set(struct time_range range)
{
	return range.start || range.end;
}

/* Fails unless the profile has a timeline, and the range has some of it. */
bool range_check(const struct profile *profile, struct time_range range, struct error *error);

/* Changes the profile too. The waits keep the kinds that the whole recording gave them. */
void range_narrow(struct waits *waits, struct time_range range);
