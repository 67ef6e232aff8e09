/* Writing the folded file. docs/format.md describes it. */
#pragma once

#include "core/profile/profile.h"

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
void lines_add_json(struct lines *lines, json_t *owned);

struct detail_choice {
	const bool *wanted; /* which stack details; NULL for all */
	double cut_off;
	size_t metric_room, timeline_room; /* in bytes, or SIZE_MAX */
};

/* The JSON text of a side's details, in a stable order. */
void list_details(const struct profile *profile, enum side_index side,
		  const struct detail_choice *choice, struct lines *lines_ret);
