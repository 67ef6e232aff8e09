/* Where frames go, as plain intervals. Nothing here knows of pixels or of any format. */
#pragma once

#include "render/flamegraph/graph.h"

/* A frame takes the colour of a reason, or looks unsure, when that has this much of its time. */
#define DOMINANT_SHARE 0.8

/* The frames that are folded into a box. */
struct folded_run {
	uint32_t count;
	uint32_t last; /* a name; in a box, 0 unless most of its time has that one */
};

/* A finding's time in a box that carries its number. */
struct box_mark {
	unsigned number;
	uint64_t weights[SIDE_COUNT];
	double width; /* as a share of the panel */
};

struct box {
	uint32_t name; /* 0 for the root */
	uint32_t depth;
	double start, width; /* as shares of the panel */
	uint64_t weights[SIDE_COUNT], self[SIDE_COUNT];
	uint64_t changed[SIDE_COUNT]; /* the weight of the stacks that are not steady */
	uint8_t reason;		      /* or REASON_MIXED */
	bool in_waker, unsure;
	uint8_t mark_count;
	uint32_t first_mark;	  /* among the layout's */
	const struct row *row;	  /* the last at or below it, if the graph has rows */
	struct folded_run folded; /* if most of its time has any: of the heaviest such stack */
};

struct layout {
	LIST(struct box) boxes; /* the root first, and every box before its children */
	LIST(struct box_mark) marks;
	uint32_t rows;
	bool too_deep; /* rows past the limit were left out */
};

struct layout_options {
	bool split;
	enum panel panel; /* if split */
	bool reverse, chart;
	bool separate_threads; /* no thread groups, and the thread stays the root when reversed */
	double min_width;      /* as a share */
	double row_width;      /* rows end with the last that has a box this wide */
	size_t max_boxes;      /* past this, the thinnest go */
	uint32_t max_rows;
	bool without_woken; /* a woken thread's wait for a CPU gets no frame of its own */
	bool is_compact;    /* else every frame is drawn, and none is marked */
};

/* In a comparison, a stack is as wide as the larger of its two sides. */
void layout_graph(struct layout *layout_ret, const struct graph *graph,
		  const struct layout_options *options);
void layout_free(struct layout *layout);
