/* Taking some of a profile's recordings out of it, into a profile of their own. */
#pragma once

#include "core/profile/profile.h"

/* The places, in its lists, of what one metric has of one recording. */
struct recording_members {
	struct path recordings, threads, stacks, endpoints;
};

/* With it, taking a recording out costs as much as that recording has, however many there are. */
struct recording_index {
	const struct profile *whole; /* borrowed */
	LIST(struct recording_members) members;
	struct hashmap members_of;
	uint64_t running_ns, serving_running_ns; /* of all recordings */
};

/* The profile must be linked, and no comparison. */
void recording_index_build(struct recording_index *index_ret, const struct profile *whole);
void recording_index_free(struct recording_index *index);

/* Whether any stack is known to be of the recording with this id. */
bool recording_has_stacks(const struct recording_index *index, const char *id);
/* Whether it was cut to fit a size in a way that lost whose some stacks or calls are. */
bool profile_mixes_recordings(const struct profile *profile);
/* Whether all weight is known to be of some recording, so that the parts add up to the whole. */
bool profile_can_be_split(const struct profile *profile);

/* A linked profile of the recordings with these ids, as if they alone had been read. */
struct profile *profile_of_recordings(const struct recording_index *index, const char *const *ids,
				      size_t count);
