/* Where frames go, as plain intervals. Nothing here knows of pixels or of any format. */
#pragma once

#include "render/flamegraph/fold.h"

/* A frame takes the colour of a reason, or looks unsure, when that has this much of its time. */
#define DOMINANT_SHARE 0.8

/* The frames that are folded into a box. */
struct folded_run {
	uint32_t count;
	uint32_t last; /* a name */
};

struct box {
	uint32_t name; /* 0 for the root */
	uint32_t depth;
	double start, width; /* as shares of the panel */
	uint64_t weights[SIDE_COUNT], self[SIDE_COUNT];
	uint64_t changed[SIDE_COUNT]; /* the weight of the stacks that are not steady */
	uint8_t reason;		      /* or REASON_MIXED */
	bool in_waker, unsure;
	uint8_t marks;		  /* bit 0 is the first finding's */
	struct folded_run folded; /* of the heaviest of its stacks that have any */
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
	bool without_woken; /* a woken thread's wait for a CPU gets no frame of its own */
	const struct folding *folding; /* NULL draws every frame */
	const struct marks *marks;     /* only with a folding */
};

/* In a comparison, a stack is as wide as the larger of its two sides. */
void layout_waits(struct layout *layout_ret, const struct waits *waits, const struct scale *scale,
		  const struct layout_options *options);
