/* Writes the profile that an SVG or HTML file carries. core/formats/embed.h has its constants. */
#pragma once

#include "core/analysis/select/waits.h"
#include "core/formats/embed.h"

struct embed_options {
	double cut_off;
	size_t metric_room, timeline_room; /* in bytes, for each side */
	bool without_threads;		   /* leave each thread's totals out, to save room */
	size_t calls_room;		   /* as in struct detail_choice */
};

struct embedded {
	struct text json;	    /* ASCII, with no character that means something in markup */
	struct path names;	    /* the profile's names, in the order of the JSON's */
	uint64_t timeline_floor_ns; /* shorter wait events were left out */
};

void embedded_free(struct embedded *embedded);
/* Keeps the order of the waits, so sort them first unless that order means something. */
void embed_waits(const struct waits *waits, const struct embed_options *options,
		 struct embedded *embedded_ret);
