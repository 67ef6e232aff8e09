/* What is done to all of a profile's recordings: labelling, marking, merging and counting. */
#pragma once

#include "core/profile/profile.h"

/* Merged recordings have this id, and then a colon and their label if they have one. */
#define MERGED_ID "many"

/* The caller frees it. The label may be NULL. */
char *merged_id(const char *label);
bool is_merged_id(const char *id);

/* Gives a label to the recordings from this index on. */
void profile_label_recordings(struct profile *profile, size_t first, const char *label);

/* Says in each recording that its stacks were filtered, by options such as "--thread db". */
void profile_note_filter(struct profile *profile, const char *options);

/*
 * Merges all recordings that share a label, as far as their times meet, and the details of their
 * stacks. Weights, counts and histograms stay exact. Threads' totals and wait events go.
 */
void profile_merge_recordings(struct profile *profile);

/*
 * Call after the last merge. Where gaps keep very many recordings of one label apart, all but the
 * last become one, which has their first start and the sum of their lengths.
 */
void profile_close_gaps(struct profile *profile);

/* The label of the recording with this id, or NULL. */
const char *label_of_recording(const struct details *details, const char *id);

/* A thread that is in several recordings, such as the intervals of one run, counts once. */
uint64_t count_threads(const struct details *details);
/* The same holds for a client that waited throughout, with no thread listening. */
uint64_t count_unserved_clients(const struct details *details);
