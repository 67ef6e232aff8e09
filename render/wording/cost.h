/* What a recording cost, and what it gave up to stay within its budget. */
#pragma once

#include "core/profile/details.h"

static inline bool has_windows(const struct details *details)
{
	return details_sum(details, windows.active_ns);
}

/* "1.20 s of CPU, which is 2.0% of one: …", with no full stop. */
void add_cost(struct text *text, const struct details *details);
/* Whole sentences. */
void add_windows(struct text *text, const struct details *details, bool is_brief);
