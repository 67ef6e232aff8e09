/* The findings of one profile, and what they add up to. */
#pragma once

#include "core/analysis/account/findings.h"

/* compare/changes.h has the same for a comparison. */
void findings_gather(struct findings *findings_ret, const struct waits *waits,
		     const struct scale *scale);
