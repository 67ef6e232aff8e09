/* --from and --to without a timeline: the recordings that overlap the range, each whole. */
#pragma once

#include "core/analysis/select/time_bounds.h"
#include "core/profile/profile.h"

/* When one recording ran. */
struct recorded_time {
	struct time_range time;
	uint64_t files; /* that were merged into it; at least 1 */
	bool has_timeline;
	size_t input; /* the caller's number for its file */
};

struct recorded_times {
	struct recorded_time *at;
	size_t count, capacity;
};

/* Adds those of the recordings that say when they ran. */
void recorded_times_add(struct recorded_times *times, const struct details *details, size_t input);

static inline bool ranges_overlap(struct time_range a, struct time_range b)
{
	return a.start < b.end && b.start < a.end;
}

/* There must be some times. Fails if the range has none of them, or a part of a merged one. */
bool selection_make(struct selection *selection_ret, const struct recorded_times *times,
		    struct time_bounds bounds, struct error *error);

/* Notes the selection in a linked profile, which it replaces if that has other recordings too. */
bool selection_apply(const struct selection *selection, struct profile **profile,
		     struct error *error);
