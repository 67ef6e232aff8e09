/* What an SVG file and an HTML report both hold: a still picture, and data for the script. */
#pragma once

#include "core/analysis/select/embed.h"
#include "render/flamegraph/scene.h"

#define VIEW_MARK "offcpu-flame-view"

struct page {
	struct caption caption;
	struct scene scene;
	struct embedded embedded;
	size_t lane_bytes;     /* for drawing the timeline's lanes */
	size_t metric_frames;  /* how many the graphs of the other metrics may have between them */
	struct text intervals; /* as intervals_write() gives them */
	size_t intervals_left_out;
	/* JSON: the caption and the options. templates/types.d.ts describes it. */
	struct text view;
};

typedef void page_writer_fn(const struct analysis *analysis, const struct page *page,
			    struct text *out);

/* Writes the page, with as much of the profile as --max-size has room for. */
bool page_write_within_budget(const struct analysis *analysis, bool is_report,
			      page_writer_fn *write, struct text *out, struct error *error);

/* While the waits that the scene was composed of are still there. */
void page_add_view(struct page *page, const struct analysis *analysis);

/* The still picture alone, for use inside HTML. */
void svg_write_inline(const struct scene *scene, const char *title, bool is_main, struct text *out);
