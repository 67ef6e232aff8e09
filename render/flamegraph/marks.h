/* Where each finding lies in the graph. */
#pragma once

#include "core/analysis/account/findings.h"

enum {
	MAX_MARKS = 8,
};

struct mark {
	unsigned number; /* the finding's, from 1 */
	size_t wait;	 /* the index of a stack that passes through its frame */
	size_t level;	 /* of the frame in that stack; one past its end for a woken thread's */
};

struct marks {
	struct mark *at;
	size_t count, capacity;
};

/* Of the first `limit` findings, those whose frame these waits still have. With `of_tasks`,
 * the waits are the tasks' beside the threads that the findings were gathered from. */
void marks_find(struct marks *marks_ret, const struct finding_list *findings, size_t limit,
		const struct waits *waits, bool of_tasks);
