/* Writing the folded file. docs/format.md describes it. */
#pragma once

#include "core/profile.h"

/* Plain lines, sorted bytewise. A comparison gets two counts to a line: before, then after. */
void write_folded(const struct profile *profile, FILE *out);

/* The same, with the earlier side multiplied to put it on the footing of the later one. */
void write_folded_scaled(const struct profile *profile, double before_factor, FILE *out);

/* Plain lines, then details. A comparison gets its two counts, and no details. */
void write_recording(const struct profile *profile, FILE *out);

struct lines {
	char **at;
	size_t count, capacity;
};

void lines_free(struct lines *lines);

/*
 * The JSON text of a side's details, in a stable order. `wanted`, which may be NULL, says which of
 * its stack details to list.
 */
void list_details(const struct profile *profile, enum side_index side, const bool *wanted,
		  double cut_off, struct lines *lines_ret);
