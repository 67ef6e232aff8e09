/* Findings that no thread's stack shows: parked goroutines, and the calls of an event loop. */
#pragma once

#include "core/analysis/account/findings.h"

/* Moves the tasks' stalls into the findings, with their names. They have no node there. */
void adopt_task_findings(struct findings *findings, const struct waits *waits,
			 struct findings *of_tasks, const struct waits *tasks);

/* Weighs a wait for an upstream by the calls to it, and adds one where a busy loop never slept. */
void add_upstream_findings(struct finding_list *stalls, const struct account *account,
			   const struct waits *waits, enum side_index side);
