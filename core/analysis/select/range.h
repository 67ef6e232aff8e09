/* --from and --to: a profile of only some of a recording's time, from its wait events. */
#pragma once

#include "core/analysis/select/waits.h"

/* Fails unless the profile has a timeline, and the range has some of it. */
bool range_check(const struct profile *profile, struct time_bounds bounds, struct error *error);
/* Fails if the options ask for both a range and slow requests. */
bool range_check_options(const struct wait_options *options, struct error *error);

/* Changes the profile too. The waits keep the kinds that the whole recording gave them. */
void range_narrow(struct waits *waits, struct time_bounds bounds);
