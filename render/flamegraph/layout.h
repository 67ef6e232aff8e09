/* Where frames go, as plain intervals. Nothing here knows of pixels or of any format. */
#pragma once

#include "core/analysis/normalize.h"

struct box {
	uint32_t name; /* 0 for the root */
	uint32_t depth;
	double start, width; /* as shares of the panel */
	uint64_t weights[SIDE_COUNT], self[SIDE_COUNT];
	uint8_t reason; /* or REASON_MIXED */
	bool in_waker;
};

struct layout {
	LIST(struct box) boxes; /* the root first, and every box before its children */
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
};

/* In a comparison, a stack is as wide as the larger of its two sides. */
void layout_waits(struct layout *layout_ret, const struct waits *waits, const struct scale *scale,
		  const struct layout_options *options);
