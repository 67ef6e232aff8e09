/* A profile's wait events, in the order of time, with a lane for each thread. */
#pragma once

#include "core/profile/profile.h"

struct timed_wait {
	struct wait_event wait; /* its start counts from the timeline's */
	const struct stack_detail *detail;
};

struct lane {
	uint32_t pid, tid;
	char *name;
	const struct timed_wait *at;
	size_t count;
};

struct timeline {
	uint64_t start_ns, ns; /* from the start of the first recording to the end of the last */
	LIST(struct timed_wait) waits;
	LIST(struct lane) lanes;
	bool whole_system;
};

bool has_timeline(const struct details *details);
/* Fails with the flag to record with. `purpose` is what needs it, such as "an OTF2 trace". */
bool require_timeline(const struct profile *profile, const char *purpose, struct error *error);

void timeline_build(struct timeline *timeline_ret, const struct profile *profile);
void timeline_free(struct timeline *timeline);
#define AUTO_TIMELINE CLEANUP(timeline_free)

/* When the first recording with a timeline began. */
uint64_t timeline_start_ns(const struct details *details);
/* From that start to the start of the recording with this id. */
uint64_t recording_offset_from(const struct details *details, const char *id, uint64_t start_ns);

static inline uint64_t event_end_ns(const struct wait_event *wait)
{
	return wait->start_ns + wait->ns;
}

/* From this time on, so many threads are preempted. */
struct count_step {
	uint64_t ns;
	int64_t count;
};

struct count_steps {
	struct count_step *at;
	size_t count, capacity;
};

void timeline_count_preempted(const struct timeline *timeline, struct count_steps *steps_ret);

/* How much of a side's waiting is in wait events. */
struct timeline_coverage {
	uint64_t kept, left_out, left_out_ns, shortest_ns;
};

struct timeline_coverage timeline_coverage(const struct profile *profile, enum side_index side);
