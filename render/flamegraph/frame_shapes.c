#include "render/flamegraph/frame_shapes.h"

#include "core/profile/frame.h"
#include "render/flamegraph/label.h"

struct drawn_box {
	const struct analysis *analysis;
	const struct graph *graph;
	const struct box *box;
	const struct row *row; /* if it is one itself */
	const char *name;      /* with its suffix */
	struct slice shown;
	double figures[SIDE_COUNT];
	enum presence presence;
	double growth; /* beyond the noise */
	bool is_steady;
};

static uint32_t choose_color(const struct drawn_box *drawn, bool in_kernel)
{
	const struct analysis *analysis = drawn->analysis;
	const struct box *box = drawn->box;

	if (drawn->row && drawn->row->is_process)
		return PROCESS_COLOR;
	if (analysis_coloring(analysis) == COLORING_CHANGE)
		return color_of_figures(analysis, drawn->figures,
					drawn->presence == PRESENT_UNSURE ? 0 : drawn->growth);
	if (analysis_coloring(analysis) == COLORING_NAME)
		return color_of_name(&analysis->options->palette, drawn->name, box->in_waker);
	if (drawn->row)
		return color_of_row(drawn->row);

	enum reason reason = box->row ? box->row->reason : box->reason;
	uint32_t color = box->in_waker ? WAKER_COLOR : color_of_reason(reason, in_kernel);

	return box->folded.count ? color_of_folded(color) : color;
}

/* ": 83.2 ms", or ": 1.20 ms → 83.2 ms". The caller frees it. */
static char *figures_of_row(const struct drawn_box *drawn)
{
	const struct scale *scale = &drawn->graph->scale;
	struct phrase after = format_scaled(scale, AFTER, drawn->box->weights[AFTER]);

	if (drawn->presence != PRESENT_IN_BOTH || !analysis_is_comparison(drawn->analysis))
		return format_string(
			drawn->presence == PRESENT_REMOVED ? ": was %s" : ": %s",
			format_figure(scale, drawn->figures[AFTER] + drawn->figures[BEFORE]).text);
	return format_string(": %s → %s",
			     format_scaled(scale, BEFORE, drawn->box->weights[BEFORE]).text,
			     after.text);
}

static char *write_label(const struct drawn_box *drawn, double room)
{
	const struct draw_options *options = drawn->analysis->options;
	struct folded_run folded = drawn->box->folded;
	double cells = room / (options->font_size * frame_font_width(options));
	const char *presence = drawn->is_steady			    ? ""
			       : drawn->presence == PRESENT_NEW	    ? " (new)"
			       : drawn->presence == PRESENT_REMOVED ? " (removed)"
								    : "";
	struct slice name = drawn->shown;
	struct text label = {};

	if (cells < 1 || options->row_height < options->font_size)
		return text_take(&label);
	if (analysis_is_compact(drawn->analysis) && slice_is(name, FRAME_WAKER_MARK))
		name = slice_of(WAKER_MARK_LABEL);
	if (folded.count) {
		const char *last =
			folded.last ? profile_true_name(drawn->graph->waits.profile, folded.last)
				    : "";

		add_folded_label(&label, name, frame_without_suffix(slice_of(last)), folded.count,
				 (size_t)cells);
	} else {
		AUTO_FREE char *ending = drawn->row ? figures_of_row(drawn) : copy_string(presence);

		add_label(&label, name, (size_t)cells);
		if (label.length &&
		    (double)(cell_count(name) + cell_count(slice_of(ending))) <= cells)
			text_add_string(&label, ending);
	}
	return text_take(&label);
}

static void add_change(struct text *tooltip, const struct drawn_box *drawn)
{
	static const char *const presences[] = { [PRESENT_NEW] = "new",
						 [PRESENT_REMOVED] = "removed",
						 [PRESENT_UNSURE] = "below the cut-off" };
	const struct scale *scale = &drawn->graph->scale;
	const struct box *box = drawn->box;
	bool has_moved = drawn->figures[AFTER] != drawn->figures[BEFORE];

	if (drawn->is_steady && has_moved && drawn->presence != PRESENT_UNSURE)
		text_add_string(tooltip, "; within the noise");
	else if (drawn->presence == PRESENT_IN_BOTH)
		text_printf(tooltip, "; %s",
			    format_growth(drawn->figures[BEFORE], drawn->figures[AFTER]).text);
	else
		text_printf(tooltip, "; %s", presences[drawn->presence]);
	text_printf(tooltip, ", was %s; self %s",
		    format_scaled(scale, BEFORE, box->weights[BEFORE]).text,
		    format_difference(scale, scaled(scale, BEFORE, box->self[BEFORE]),
				      scaled(scale, AFTER, box->self[AFTER]))
			    .text);
}

static char *write_tooltip(const struct drawn_box *drawn, const struct panel_view *view)
{
	const struct box *box = drawn->box;
	double whole = view->whole;
	struct text tooltip = {};

	text_printf(&tooltip, "%.*s (%s, %s", (int)drawn->shown.length, drawn->shown.at,
		    format_scaled(&drawn->graph->scale, AFTER, box->weights[AFTER]).text,
		    format_percent(whole > 0 ? (double)box->weights[AFTER] / whole : 0).text);
	if (analysis_is_comparison(drawn->analysis))
		add_change(&tooltip, drawn);
	for (size_t i = 0; i < box->mark_count; i++) {
		const struct box_mark *mark = &view->layout->marks.at[box->first_mark + i];

		if (mark->weights[AFTER] != box->weights[AFTER])
			text_printf(&tooltip, "; finding %u has %s", mark->number,
				    format_scaled(&drawn->graph->scale, AFTER, mark->weights[AFTER])
					    .text);
	}
	if (box->unsure)
		text_add_string(&tooltip, "; unsure");
	if (box->folded.count)
		text_printf(&tooltip, "; %u more folded in", box->folded.count);
	text_add_char(&tooltip, ')');
	return text_take(&tooltip);
}

/* A line for each finding, as long as its time in the box. Returns the width of the badges. */
static double add_marks(struct scene *scene, const struct panel_view *view, const struct box *box,
			const struct patch *frame)
{
	double taken = 0, x = frame->x;

	for (size_t i = 0; i < box->mark_count; i++) {
		const struct box_mark *mark = &view->layout->marks.at[box->first_mark + i];
		double width = mark->width * view->width;

		list_add(&scene->mark_lines,
			 (struct mark_line){ { x, frame->y - MARK_LINE_HEIGHT / 2.0, width,
					       MARK_LINE_HEIGHT, INK_COLOR },
					     mark->number });
		x += width;
		if (frame->height < BADGE_SIZE || taken + BADGE_SIZE > frame->width ||
		    width < MIN(BADGE_SIZE, frame->width / 2))
			continue;
		list_add(&scene->badges,
			 (struct badge){ frame->x + taken,
					 frame->y + (frame->height - BADGE_SIZE) / 2,
					 mark->number });
		taken += BADGE_SIZE + 1;
	}
	return taken;
}

static struct drawn_box describe_box(const struct panel_view *view, const struct box *box)
{
	static const struct row front = { .is_process = true };
	const struct graph *graph = view->graph;
	struct drawn_box drawn = { view->analysis, graph, box, .presence = PRESENT_IN_BOTH };

	if (box->name) {
		drawn.name = profile_true_name(graph->waits.profile, box->name);
		drawn.row = rows_find(&graph->rows, box->name);
	} else {
		drawn.name = view->caption->root_name;
		drawn.row = view->caption->graph == GRAPH_REQUESTS ? &front : NULL;
	}
	drawn.shown = frame_without_suffix(slice_of(drawn.name));
	if (drawn.row && box->name)
		drawn.shown = (struct slice){ drawn.name + 1, strlen(drawn.name) - 2 };
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		drawn.figures[side] = scaled(&graph->scale, side, box->weights[side]);
	if (analysis_is_comparison(view->analysis))
		drawn.presence = presence_of(drawn.figures, view->floors);
	drawn.growth = scaled(&graph->scale, AFTER, box->changed[AFTER]) -
		       scaled(&graph->scale, BEFORE, box->changed[BEFORE]);
	drawn.is_steady = !box->changed[AFTER] && !box->changed[BEFORE];
	return drawn;
}

void scene_add_frame(struct scene *scene, const struct panel_view *view, const struct box *box)
{
	const struct draw_options *options = view->analysis->options;
	struct drawn_box drawn = describe_box(view, box);
	uint32_t row = options->inverted ? box->depth : view->layout->rows - 1 - box->depth;
	struct patch patch = {
		.x = view->left + box->start * view->width,
		.y = view->top + row * options->row_height,
		.width = box->width * view->width,
		.height = options->row_height - (options->row_height > 4),
		.color = choose_color(&drawn, hashmap_get(&view->graph->kernel_names, box->name)),
		.hatched = box->unsure || (drawn.row && drawn.row->is_hatched),
	};
	double badges = add_marks(scene, view, box, &patch);

	list_add(&scene->frames,
		 (struct frame){
			 .patch = patch,
			 .label_x = patch.x + badges + LABEL_INSET,
			 .baseline = patch.y + patch.height / 2 + options->font_size * 0.35,
			 .label = write_label(&drawn, patch.width - badges - 2 * LABEL_INSET),
			 .has_light_label = drawn.row && drawn.row->is_process,
			 .tooltip = write_tooltip(&drawn, view),
			 .attributes = attributes_of(&options->attributes, drawn.name),
		 });
}
