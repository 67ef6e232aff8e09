/* Which stalls are findings, in which order, and what they add up to. docs/judging.md has the
 * limits. */
#pragma once

#include "core/analysis/account/findings.h"

/* Takes all stalls in `stalls`, moves those that cost little to `minor`, and sets the answer. */
void rank_findings(struct findings *findings, const struct waits *waits);

/* A lower bar, for where there is no ranking: in a comparison, a small stall matters if it is new.
 */
bool is_worth_listing(const struct waits *waits, const struct finding *finding);
