/* A box of the layout as it is drawn: its place, colour, label and tooltip. */
#pragma once

#include "render/flamegraph/layout.h"
#include "render/flamegraph/scene.h"

/* What all the frames of a panel share. */
struct panel_view {
	const struct analysis *analysis;
	const struct graph *graph;
	const struct layout *layout;
	const struct panel_caption *caption;
	double whole; /* the weight that is 100% */
	double floors[SIDE_COUNT];
	double left, width, top;
};

/* templates/describe.js and templates/canvas.js do the same, and a test compares the two. */
void scene_add_frame(struct scene *scene, const struct panel_view *view, const struct box *box);
