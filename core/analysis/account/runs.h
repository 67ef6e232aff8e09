/* The runs of one side of a comparison. Each recording, or each file without one, is a run. */
#pragma once

#include "core/analysis/account/basis.h"
#include "core/analysis/select/waits.h"

struct runs {
	struct names ids;
	LIST(double) sizes; /* in what the basis divides by: requests, seconds or else 1 */
};

void runs_list(struct runs *runs_ret, const struct details *details, enum basis basis);
void runs_free(struct runs *runs);

/* Counts from 1, and is 0 for an id that names no run. */
static inline uint32_t run_number(const struct runs *runs, const char *id)
{
	return names_find(&runs->ids, slice_of(id));
}

/* At least 1. Unlike the list, it counts the files that were merged into one recording. */
uint64_t count_runs(const struct details *details);

/* Whether the targets ended, and not the recording. */
bool all_runs_ended_by_exit(const struct details *details);

/* What each file added that has plain lines alone, and so would be lost in the sum. */
struct plain_runs {
	LIST(uint64_t) weights; /* of each node, up to the last file */
	unsigned decimals;
	size_t known_details, known_recordings, files;
};

void plain_runs_free(struct plain_runs *runs);
/* Call after each file. If it brought no details, it gets some, which tell it from the others. */
void plain_runs_note_file(struct plain_runs *runs, struct profile *profile);
/* Call after the last. */
void plain_runs_finish(struct profile *profile);
