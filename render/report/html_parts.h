/* The pieces that the parts of a report are made of. */
#pragma once

#include "render/flamegraph/page.h"
#include "render/report/tables.h"

struct report {
	const struct analysis *analysis;
	const struct page *page;
	struct text *out;
	struct text line;     /* marked text, on its way out */
	struct text contents; /* markup: a link to each section so far */
	size_t contents_at;   /* where in `out` they belong */
	unsigned sections;
};

/* Safe between tags and within a quoted attribute. Names become code where `with_tags`. */
void html_escape(struct text *out, const char *marked, bool with_tags);

/* Writes the pending line, if there is one, between two pieces of markup. */
void html_flush(struct report *report, const char *before, const char *after);

/* Opens a section with a heading, and lists it in the contents. A NULL id is made up. */
void html_begin_section(struct report *report, const char *id, const char *title);
void html_swatch(struct text *out, uint32_t color, bool hatched);
void html_table(struct report *report, const struct table *table);
/* Opens a part of the reference, which is folded away. `</details>` ends it. A NULL id is none. */
void html_begin_reference(struct report *report, const char *id, const char *title);
/* With `before`, the two sides lie side by side, on the same rows and at one scale. */
void html_histogram(struct report *report, const struct wait_stats *after,
		    const struct wait_stats *before, uint32_t color);

/* The parts that have files of their own. */
void html_write_findings(struct report *report);
void html_write_histograms(struct report *report);
void html_write_outliers(struct report *report);
void html_write_history(struct report *report);
void html_write_requests(struct report *report);
void html_write_service_map(struct report *report);
void html_write_waterfalls(struct report *report);
void html_write_metrics(struct report *report);
void html_write_timeline(struct report *report);
