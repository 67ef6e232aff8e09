/* Findings that no stack shows: the calls of an event loop, and answers that the kernel holds. */
#pragma once

#include "core/analysis/account/findings.h"

/* An event loop's stall gets the time of the calls, unless a function is known to wait for them. */
void add_upstream_findings(struct finding_list *stalls, const struct account *account,
			   const struct waits *waits, enum side_index side);
