/* Which panels a picture has, which of them are strips, and their headings. */
#pragma once

#include "render/flamegraph/caption.h"

static inline bool has_time(const struct analysis *analysis, enum panel panel)
{
	return analysis->findings.totals.by_panel[AFTER][panel] ||
	       analysis->findings.totals.by_panel[BEFORE][panel];
}

/* Of the idle time, after. */
uint64_t unsure_weight(const struct analysis *analysis);

void caption_add_panels(struct caption *caption, const struct analysis *analysis);
