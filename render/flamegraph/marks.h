/* Where each finding lies in a graph: its stacks, and in each the frame that carries its number. */
#pragma once

#include "core/analysis/account/findings.h"

struct mark {
	uint32_t wait;	/* the index of a stack */
	uint32_t level; /* of the frame in that stack */
	uint8_t number; /* the finding's, from 1 */
};

/* In the order of the stacks. */
struct marks {
	struct mark *at;
	size_t count, capacity;
};

/* Of the first `limit` findings, in waits that have their numbers. */
void marks_find(struct marks *marks_ret, const struct finding_list *findings, size_t limit,
		const struct waits *waits);
