/* What each suspended task waits on, and whether somebody waits for it in turn. */
#pragma once

#include "core/analysis/select/waits.h"

/* Sets each detail's `judged_evidence`. `whole` has the services, and their requests. */
void judge_evidence_of_tasks(struct waits *tasks, enum side_index side,
			     struct classifier *classifier, const struct details *whole);
