/* Keeping a profile small while very many recordings are added to it. */
#pragma once

#include "core/profile/profile.h"

/* Merged recordings have this id, and then a colon and their label if they have one. */
#define MERGED_ID "many"

/* Gives a label to the recordings from this index on. */
void profile_label_recordings(struct profile *profile, size_t first, const char *label);

/*
 * Merges all recordings that share a label, as far as their times meet, and the details of their
 * stacks. Weights, counts and histograms stay exact. Threads' totals and wait events go.
 */
void profile_merge_recordings(struct profile *profile);

/* The label of the recording with this id, or NULL. */
const char *label_of_recording(const struct details *details, const char *id);

/* A thread that is in several recordings, such as the intervals of one run, counts once. */
uint64_t count_threads(const struct details *details);
