/* The findings of suspended tasks, beside those of the threads. */
#pragma once

#include "core/analysis/account/findings.h"

/* Moves the tasks' stalls into the findings, with their names in the threads' profile. */
void adopt_task_findings(struct findings *findings, const struct waits *waits,
			 struct findings *of_tasks, const struct waits *tasks);

/*
 * Gives a peer to the tasks that can only have waited for that one. Where tasks stand for all calls
 * to a peer, they get the calls' time, which is exact, in place of that of their samples.
 */
void join_tasks_to_calls(struct finding_list *stalls, const struct account *account);
