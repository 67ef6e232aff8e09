/* Everything that is written for people: pictures, reports and summaries. */
#pragma once

#include "core/analysis/account/findings.h"
#include "core/analysis/compare/gate.h"
#include "render/flamegraph/attributes.h"
#include "render/flamegraph/palette.h"

/* The defaults are in draw_options_default(). Sizes are in pixels. */
struct draw_options {
	const char *title, *subtitle, *notes, *name_type, *encoding;
	double width, row_height;
	bool width_is_fixed; /* else the page's script follows the window */
	double min_width;
	bool min_width_is_share, min_width_is_given;
	const char *font; /* NULL for the monospace default */
	double font_size, font_width;
	bool inverted, reverse, chart, negate;
	bool one_panel;	 /* draw idle time and stalls together */
	bool all_frames; /* the classic graph: nothing is folded */
	bool separate_threads;
	bool explains;		/* a report says what decided each large wait */
	double reference_total; /* a larger 100%, or 0 */
	size_t max_size;
	struct palette palette;
	struct attributes attributes;
};

struct draw_options draw_options_default(void);
void draw_options_free(struct draw_options *options);

struct history;

struct analysis {
	const struct waits *waits;
	struct scale scale;
	struct findings findings;
	const struct verdict *verdict; /* or NULL */
	const struct history *history; /* of two intervals or more; or NULL */
	struct draw_options *options;
	const struct listener *listener;

	/* One for each metric beside off-CPU time, this analysis's own included. */
	LIST(const struct analysis *) metrics;
};

static inline bool analysis_is_comparison(const struct analysis *analysis)
{
	return analysis->waits->profile->is_comparison;
}

static inline const struct details *analysis_details(const struct analysis *analysis,
						     enum side_index side)
{
	return &analysis->waits->profile->sides[side].details;
}

typedef bool render_fn(const struct analysis *analysis, struct text *out, struct error *error);

render_fn render_svg, render_png, render_pdf;
render_fn render_html, render_markdown, render_text, render_json;

bool svg_knows_encoding(const char *name);

/* A few lines for standard error: the top waits, and how far to trust them. */
void render_closing_summary(const struct analysis *analysis, struct text *out);
/* Where its sides may not be comparable on the basis that it took. */
void warn_of_comparison(const struct analysis *analysis);
