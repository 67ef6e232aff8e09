/* The front's mean latency over the time of day, from the series that every recording has. */
#pragma once

#include "render/render.h"

struct latency_strip {
	const struct time_series *series; /* NULL if it has too few steps to show anything */
	uint64_t first_second, seconds;
	double highest_ns; /* on either side of a comparison */
	bool spans_days;
};

struct latency_strip latency_strip_of(const struct analysis *analysis, enum side_index side);

static inline double latency_at(const struct series_point *point)
{
	return (double)point->total_ns / (double)MAX(point->count, 1);
}

/* A Unix second as a time of day, with its date if the strip needs one. */
struct phrase format_second(const struct latency_strip *strip, uint64_t second);
/* "The mean of each second lay between 2 ms and 170 ms, and was highest at 12:00:07 UTC." */
void add_latency_range(struct text *text, const struct latency_strip *strip);
/* A block character for each step, or for the slowest of several. */
void add_latency_blocks(struct text *text, const struct latency_strip *strip);
