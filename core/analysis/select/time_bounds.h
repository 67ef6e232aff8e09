/* What --from and --to say: offsets, times of day or dates, and the instants that they stand for.
 */
#pragma once

#include "core/profile/details.h"

enum time_origin {
	SINCE_START, /* of the first recording */
	SINCE_MIDNIGHT,
	SINCE_EPOCH,
};

/* In nanoseconds. Zeroed, they keep everything: an end of 0 since the start is no bound. */
struct time_bounds {
	uint64_t start, end;
	enum time_origin start_origin, end_origin;
};

static inline bool range_has_end(struct time_bounds bounds)
{
	return bounds.end || bounds.end_origin != SINCE_START;
}

static inline bool range_has_start(struct time_bounds bounds)
{
	return bounds.start || bounds.start_origin != SINCE_START;
}

static inline bool range_is_set(struct time_bounds bounds)
{
	return range_has_start(bounds) || range_has_end(bounds);
}

static inline bool range_is_of_offsets(struct time_bounds bounds)
{
	return bounds.start_origin == SINCE_START && bounds.end_origin == SINCE_START;
}

/* Such as 12.5, 800ms, 14:03, 14:03:20.5 or 2026-12-25T14:03, in UTC. */
bool time_bound_parse(const char *text, uint64_t *ns_ret, enum time_origin *origin_ret,
		      struct error *error);

/* Whether they keep nothing of any input. Times of day may lie either side of midnight. */
bool time_bounds_are_reversed(struct time_bounds bounds);

/*
 * Gives the range in Unix time, for an input that was recorded during `span`. Fails if it misses
 * the span, or if a time of day comes more than once in it.
 */
bool time_bounds_resolve(struct time_bounds bounds, struct time_range span,
			 struct time_range *range_ret, struct error *error);
