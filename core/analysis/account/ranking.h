/* What each stall costs its service's requests, which are findings, and in which order. */
#pragma once

#include "core/analysis/account/findings.h"

/* Takes all stalls in `stalls`, and moves those that cost little to `minor`. */
void rank_findings(struct findings *findings, const struct waits *waits);
