/* The parts of a report that are about other metrics: one for each group, such as reads. */
#pragma once

#include "core/formats/write_folded.h"
#include "render/render.h"

enum {
	MAX_SECTION_METRICS = 4,
};

struct section {
	const char *group, *title;
	/* Time first, then bytes, then counts. The first orders the tables. */
	const struct analysis *metrics[MAX_SECTION_METRICS];
	size_t count;
};

struct sections {
	struct section *at;
	size_t count, capacity;
};

void sections_gather(struct sections *sections_ret, const struct analysis *analysis);

/* Marked sentences, as in wording.h: the totals, and what follows from them. */
void section_list_sentences(struct lines *lines, const struct section *section,
			    const struct analysis *whole);

/* NULL if the section lacks it. */
const struct analysis *section_metric(const struct section *section, const char *name);

/* Whether it counts events, rather than summing their time or their bytes. */
bool metric_is_count(const struct analysis *metric);
bool metric_is_machine_wide(const struct analysis *metric);

/* A figure on the metric's scale: 1.2 ms, 3.4 MB or 1,234. */
struct phrase format_amount(const struct analysis *metric, double figure);
