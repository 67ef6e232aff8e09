/* In a comparison, the exact time of calls to a peer stands in for sampled waits for it. */
#pragma once

#include "core/analysis/account/findings.h"
#include "core/analysis/compare/noise.h"

/* Replaces both tallies of each finding that is all the waiting for one peer, on both sides. */
void prefer_timed_calls(struct finding_list *paired, const struct noise *noise);
