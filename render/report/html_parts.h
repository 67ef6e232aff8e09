/* The pieces that the parts of a report are made of. */
#pragma once

#include "render/flamegraph/page.h"
#include "render/report/tables.h"

struct report {
	const struct analysis *analysis;
	const struct page *page;
	struct text *out;
	struct text line; /* marked text, on its way out */
};

/* Safe between tags and within a quoted attribute. Names become code where `with_tags`. */
void html_escape(struct text *out, const char *marked, bool with_tags);

/* Writes the pending line, if there is one, between two pieces of markup. */
void html_flush(struct report *report, const char *before, const char *after);

void html_table(struct report *report, const struct table *table);
/* A table under its title, unless it has no rows. */
void html_titled_table(struct report *report, struct table owned, const char *aside);
void html_histogram(struct report *report, const struct wait_stats *stats, uint32_t color);

/* The parts that have files of their own. */
void html_write_metrics(struct report *report);
void html_write_timeline(struct report *report);
