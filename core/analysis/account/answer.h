/* The findings of one profile, and what they add up to. */
#pragma once

#include "core/analysis/account/findings.h"

/* Of a recording in windows: whether they met too few exchanges to count them to a tenth, */
bool windows_met_few_exchanges(const struct details *details);
/* and whether short stalls may have passed them all by. */
bool windows_may_miss_stalls(const struct details *details);

/* compare/changes.h has the same for a comparison. */
void findings_gather(struct findings *findings_ret, const struct waits *waits,
		     const struct scale *scale);
