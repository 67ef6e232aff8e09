/*
 * Details as JSON objects. docs/format.md describes them.
 *
 * To add a type, write a function that reads one object and one that lists them all, and add a
 * row to the table in details.c. Types without a row are kept as text, and written back.
 */
#pragma once

#include "core/formats/json.h"
#include "core/profile/profile.h"

#define DETAIL_PREFIX "# offcpu-flame/1 "

/* Takes in one detail object, which stays the caller's. */
bool read_detail(struct profile *profile, enum side_index side, const json_t *object,
		 struct error *error);

/* What to write. Rooms are in bytes, or SIZE_MAX. */
struct detail_choice {
	const bool *wanted;	  /* which stack details; NULL for all */
	const struct path *names; /* which frames to describe; NULL for all */
	double cut_off;
	size_t metric_room, timeline_room;
	bool without_threads;
	size_t calls_room; /* 0 keeps each recording's calls to each peer */
};

/* The JSON text of a side's details, in a stable order. */
void list_details(const struct profile *profile, enum side_index side,
		  const struct detail_choice *choice, struct lines *lines_ret);

/* The rest is for the table. */

struct detail_input {
	struct profile *profile;
	enum side_index side;
	struct details *details; /* of that side */
	const json_t *object;
	struct error *error;
};

struct detail_output {
	const struct profile *profile;
	enum side_index side;
	const struct details *details; /* of that side */
	const char *id;		       /* that its recordings share, or "" */
	const struct detail_choice *choice;
	struct lines *lines;
};

/* For an object that turns out not to be what its type says. Returns true. */
bool keep_unknown_detail(const struct detail_input *input);
