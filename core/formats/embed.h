/*
 * The profile that an SVG or HTML file carries, for its own script and for us to read back.
 * docs/format.md describes it.
 */
#pragma once

#include "core/analysis/classify.h"

#define EMBED_MARK "offcpu-flame-profile"

enum {
	EMBED_VERSION = 1,
	EMBED_INDEX_BASE = 36,
	EMBED_DEFAULT_CLASS = KIND_UNDECIDED << 5,
};

static inline unsigned wait_class(const struct classified_stack *wait)
{
	return wait->reason | wait->kind << 5 | wait->side << 8 | wait->merged << 9;
}

static inline struct classified_stack wait_of_class(uint64_t class)
{
	return (struct classified_stack){
		.reason = (class & 31) < REASON_COUNT ? class & 31 : REASON_OTHER,
		.kind = (class >> 5 & 7) <= KIND_RUNNING ? class >> 5 & 7 : KIND_UNDECIDED,
		.side = class >> 8 & 1,
		.merged = class >> 9 & 1
	};
}

struct embed_options {
	double cut_off;
	size_t metric_room, timeline_room; /* in bytes, for each side */
	bool without_threads;		   /* leave each thread's totals out, to save room */
};

struct embedded {
	struct text json;  /* ASCII, with no character that means something in markup */
	struct path names; /* the profile's names, in the order of the JSON's */
};

void embedded_free(struct embedded *embedded);
/* Keeps the order of the waits, so sort them first unless that order means something. */
void embed_waits(const struct waits *waits, const struct embed_options *options,
		 struct embedded *embedded_ret);
