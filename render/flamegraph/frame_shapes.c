#include "render/flamegraph/frame_shapes.h"

#include "core/profile/frame.h"
#include "render/flamegraph/label.h"

struct drawn_box {
	const struct analysis *analysis;
	const struct profile *profile;
	const struct box *box;
	const char *name; /* with its suffix */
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

	if (analysis_coloring(analysis) == COLORING_CHANGE)
		return color_of_figures(analysis, drawn->figures,
					drawn->presence == PRESENT_UNSURE ? 0 : drawn->growth);
	if (analysis_coloring(analysis) == COLORING_NAME)
		return color_of_name(&analysis->options->palette, drawn->name, box->in_waker);

	uint32_t color = box->in_waker ? WAKER_COLOR : color_of_reason(box->reason, in_kernel);

	return box->folded.count ? color_of_folded(color) : color;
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
		const char *last = profile_true_name(drawn->profile, folded.last);

		add_folded_label(&label, name, frame_without_suffix(slice_of(last)), folded.count,
				 (size_t)cells);
	} else {
		add_label(&label, name, (size_t)cells);
		if (label.length && (double)(cell_count(name) + strlen(presence)) <= cells)
			text_add_string(&label, presence);
	}
	return text_take(&label);
}

static void add_change(struct text *tooltip, const struct drawn_box *drawn)
{
	const struct scale *scale = &drawn->analysis->scale;
	const struct box *box = drawn->box;

	if (drawn->presence == PRESENT_IN_BOTH)
		text_printf(tooltip, "; %s",
			    format_change(drawn->figures[BEFORE], drawn->figures[AFTER]).text);
	else
		text_printf(tooltip, "; %s",
			    drawn->presence == PRESENT_NEW	 ? "new"
			    : drawn->presence == PRESENT_REMOVED ? "removed"
								 : "below the cut-off");
	if (drawn->is_steady && drawn->presence != PRESENT_UNSURE &&
	    drawn->figures[AFTER] != drawn->figures[BEFORE])
		text_add_string(tooltip, " within the noise");
	text_printf(tooltip, ", was %s; self %s",
		    format_scaled(scale, BEFORE, box->weights[BEFORE]).text,
		    format_difference(scale, scaled(scale, BEFORE, box->self[BEFORE]),
				      scaled(scale, AFTER, box->self[AFTER]))
			    .text);
}

static char *write_tooltip(const struct drawn_box *drawn, double whole)
{
	const struct box *box = drawn->box;
	struct text tooltip = {};

	text_printf(&tooltip, "%.*s (%s, %s", (int)drawn->shown.length, drawn->shown.at,
		    format_scaled(&drawn->analysis->scale, AFTER, box->weights[AFTER]).text,
		    format_percent(whole > 0 ? (double)box->weights[AFTER] / whole : 0).text);
	if (analysis_is_comparison(drawn->analysis))
		add_change(&tooltip, drawn);
	if (box->unsure)
		text_add_string(&tooltip, "; unsure");
	if (box->folded.count)
		text_printf(&tooltip, "; %u more folded in", box->folded.count);
	text_add_char(&tooltip, ')');
	return text_take(&tooltip);
}

/* Returns the width that they take. */
static double add_badges(struct scene *scene, const struct patch *frame, uint8_t marks)
{
	double taken = 0;

	for (unsigned bit = 0; bit < MAX_MARKS && frame->height >= BADGE_SIZE; bit++) {
		if (!(marks & 1 << bit) || taken + BADGE_SIZE > frame->width)
			continue;
		list_add(&scene->badges,
			 (struct badge){ frame->x + taken,
					 frame->y + (frame->height - BADGE_SIZE) / 2, bit + 1 });
		taken += BADGE_SIZE + 1;
	}
	return taken;
}

void scene_add_frame(struct scene *scene, const struct panel_view *view, const struct box *box)
{
	const struct analysis *analysis = view->analysis;
	const struct draw_options *options = analysis->options;
	const char *name =
		box->name ? profile_true_name(view->profile, box->name) : view->caption->root_name;
	struct drawn_box drawn = { analysis,
				   view->profile,
				   box,
				   name,
				   frame_without_suffix(slice_of(name)),
				   .presence = PRESENT_IN_BOTH };
	uint32_t row = options->inverted ? box->depth : view->rows - 1 - box->depth;

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		drawn.figures[side] = scaled(&analysis->scale, side, box->weights[side]);
	if (analysis_is_comparison(analysis))
		drawn.presence = presence_of(drawn.figures, view->floors);
	drawn.growth = scaled(&analysis->scale, AFTER, box->changed[AFTER]) -
		       scaled(&analysis->scale, BEFORE, box->changed[BEFORE]);
	drawn.is_steady = !box->changed[AFTER] && !box->changed[BEFORE];

	struct patch patch = {
		.x = view->left + box->start * view->width,
		.y = view->top + row * options->row_height,
		.width = box->width * view->width,
		.height = options->row_height - (options->row_height > 4),
		.color = choose_color(&drawn, !view->caption->of_tasks &&
						      hashmap_get(&scene->kernel_names, box->name)),
		.hatched = box->unsure,
	};
	double badges = add_badges(scene, &patch, box->marks);

	list_add(&scene->frames,
		 (struct frame){
			 .patch = patch,
			 .label_x = patch.x + badges + LABEL_INSET,
			 .baseline = patch.y + patch.height / 2 + options->font_size * 0.35,
			 .label = write_label(&drawn, patch.width - badges - 2 * LABEL_INSET),
			 .tooltip = write_tooltip(&drawn, view->whole),
			 .attributes = attributes_of(&options->attributes, name),
		 });
}
