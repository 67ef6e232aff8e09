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
	MARGIN = 10,
	LABEL_INSET = 3,
	/* Neighbours often share a colour, so a frame this wide has a line on its left. */
	OUTLINED_WIDTH = 8,
	MAX_LEVELS = 300,
	STRIP_ROWS = 2, /* the root, and the threads */
	MIN_STRIP_WIDTH = 3,
	BADGE_SIZE = 15,
	BADGE_FONT_SIZE = 12,
	MARK_LINE_HEIGHT = 2,
	HATCH_PITCH = 7, /* from one line to the next, over unsure time */
};

#define HATCH_OPACITY 0.5
#define WAKER_MARK_LABEL "woken by"

struct prose {
	double x, baseline, size;
	bool bold, muted;
	char *text;
};

struct patch {
	double x, y, width, height;
	uint32_t color;
	bool hatched;
};

/* A finding's number, in a square of BADGE_SIZE. */
struct badge {
	double x, y;
	unsigned number;
};

/* Along the top of a frame, as long as a finding's time in it. */
struct mark_line {
	struct patch patch;
	unsigned number;
};

struct frame {
	struct patch patch;
	double label_x, baseline;
	char *label; /* may be empty */
	bool has_light_label;
	char *tooltip;
	const struct frame_attributes *attributes; /* borrowed, or NULL */
};

struct scene {
	double width, height;
	struct background background;
	const char *font;
	double font_size;
	LIST(struct prose) prose;
	LIST(struct patch) swatches;
	LIST(struct frame) frames;
	LIST(struct badge) badges;
	LIST(struct mark_line) mark_lines;
	struct graph graphs[GRAPH_COUNT];
};

struct scene_options {
	size_t max_frames;
	bool is_report;	      /* which has its own title and findings */
	size_t request_bytes; /* the room for the stacks of the requests' graph; 0 is any */
};

/* The waits are the analysis's, or what is left of them after pruning. */
void scene_compose(struct scene *scene_ret, const struct analysis *analysis,
		   const struct waits *waits, const struct caption *caption,
		   const struct scene_options *options);
void scene_free(struct scene *scene);

/* The width of a character cell, over the size of the font. */
double frame_font_width(const struct draw_options *options);
/* A rare, deep stack must not add rows that hold nothing readable. In pixels. */
double least_row_width(const struct analysis *analysis, bool compact);
/* The classic graph has the frames of the folded lines and no others. */
bool draws_woken_frames(const struct draw_options *options);
/* The figure below which each side's stacks may have been merged away. */
void panel_floors(const struct analysis *analysis, const struct caption *caption,
		  const struct panel_caption *panel, double floors_ret[SIDE_COUNT]);
/* Whether text on this background must be light. */
bool background_is_dark(struct background background);
uint32_t prose_color(const struct prose *prose, struct background background);
