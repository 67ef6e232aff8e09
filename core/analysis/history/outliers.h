/* The intervals that are far worse than the others. docs/reports.md has the rules. */
#pragma once

#include "core/analysis/history/history.h"

/* Call once, after the last interval was added. It puts the intervals in order. */
void history_find_outliers(struct history *history);

/* A sum can look healthy with a bad interval in it, but then it is no proof of health. */
void doubt_health_if_outliers(struct findings *findings, const struct history *history);

/* Over an outlier's intervals: the time of its cause, and the one with the slowest request. */
double outlier_cause_ns(const struct outlier *outlier);
const struct interval *outlier_slowest(const struct outlier *outlier);
/* The caller frees their lengths. */
struct interval_requests outlier_requests(const struct outlier *outlier);
