/* A picture as shapes at pixel positions. SVG, PNG and PDF all draw the same one. */
#pragma once

#include "render/flamegraph/caption.h"

#define PROSE_FONT "DejaVu Sans, Verdana, sans-serif"
#define DEFAULT_FRAME_FONT "DejaVu Sans Mono, Menlo, Consolas, monospace"

enum {
	INK_COLOR = 0x1c1e21,
	MUTED_COLOR = 0x565c64,
	LABEL_COLOR = 0x000000,
	PAPER_COLOR = 0xffffff,
	LABEL_INSET = 3,
	/* Neighbours often share a colour, so a frame this wide has a line on its left. */
	OUTLINED_WIDTH = 8,
};

struct prose {
	double x, baseline, size;
	bool bold, muted;
	char *text;
};

struct patch {
	double x, y, width, height;
	uint32_t color;
};

struct frame {
	struct patch patch;
	double baseline;
	char *label; /* may be empty */
	char *tooltip;
	json_t *attributes; /* borrowed, or NULL */
};

struct scene {
	double width, height;
	struct background background;
	const char *font;
	double font_size;
	LIST(struct prose) prose;
	LIST(struct patch) swatches;
	LIST(struct frame) frames;
	struct hashmap kernel_names; /* imports often lack the suffix */
};

struct scene_options {
	size_t max_frames;
	bool graph_only; /* for a page that has its own title and findings */
};

/* The waits are the analysis's, or what is left of them after pruning. */
void scene_compose(struct scene *scene_ret, const struct analysis *analysis,
		   const struct waits *waits, const struct caption *caption,
		   const struct scene_options *options);
void scene_free(struct scene *scene);

/* The width of a character cell, over the size of the font. */
double frame_font_width(const struct draw_options *options);
/* A rare wait deep in the kernel must not add rows that hold only a hairline. In pixels. */
double least_row_width(const struct analysis *analysis);
/* The figure below which each side's stacks may have been merged away. */
void panel_floors(const struct analysis *analysis, const struct caption *caption, enum panel panel,
		  double floors_ret[SIDE_COUNT]);
/* Whether text on this background must be light. */
bool background_is_dark(struct background background);
uint32_t prose_color(const struct prose *prose, struct background background);
