/* What is said of the intervals of a long recording, and of a choice among them. */
#pragma once

#include "core/analysis/history/history.h"
#include "render/render.h"

enum {
	MAX_NAMED_OUTLIERS = 3,
};

/* For the analysis of one interval. */
struct interval_wording interval_wording_for(const struct analysis *analysis);

/* Whether a time of day alone would not tell which day is meant. */
bool history_needs_dates(const struct history *history);

/* When it was, what stands out, and the options that show it alone. */
void add_outlier(struct text *text, const struct history *history, const struct outlier *outlier);
/* The same for the worst few, as lines. It adds none without a history. */
void list_outliers(struct lines *lines, const struct analysis *analysis);

/* "the 2 of 60 recordings that overlap 14:03:00 to 14:04:30 UTC, uncut". */
void add_selection(struct text *text, const struct selection *selection);
