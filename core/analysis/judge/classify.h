/* From a profile to its waits, each with a reason and a verdict. */
#pragma once

#include "core/analysis/select/waits.h"

void waits_classify(struct waits *waits_ret, struct profile *profile,
		    const struct wait_options *options);
/* Classifies the suspended tasks that came with the waits. Returns whether there are any. */
bool waits_classify_tasks(struct waits *tasks_ret, const struct waits *waits);
