#include "render/flamegraph/scene.h"

#include <math.h>

#include "core/profile/frame.h"
#include "render/flamegraph/label.h"
#include "render/flamegraph/layout.h"

enum {
	MARGIN = 10,
	TITLE_SIZE = 19,
	HEADING_SIZE = 14,
	BODY_SIZE = 13,
	SMALL_SIZE = 11,
	SWATCH_SIZE = 11,
	SWATCH_ROOM = 17,
	MAX_ROWS = 300,
	MAX_PANEL_HEIGHT = 12000,
};

/* Generous, because the reader's fonts are unknown and a line must not run off the picture. */
static const double prose_width = 0.58, bold_prose_width = 0.66, line_spacing = 1.45;

struct composer {
	struct scene *scene;
	const struct analysis *analysis;
	double y;
};

struct prose_style {
	double size, indent;
	bool bold, muted;
};

double frame_font_width(const struct draw_options *options)
{
	/* No common monospace font is wider than this; the other is flamegraph.pl's average. */
	return options->font_width ?: options->font ? 0.59 : 0.603;
}

double least_row_width(const struct analysis *analysis)
{
	return analysis->waits->off_cpu && !analysis->options->min_width_is_given ? 1.5 : 0;
}

static void find_kernel_names(const struct waits *waits, struct hashmap *kernel)
{
	const struct names *names = &waits->profile->names;
	CLEANUP(classifier_free) struct classifier classifier = { .names = names };
	AUTO_FREE struct path path = {};

	for (size_t i = 0; waits->off_cpu && i < waits->list.count; i++) {
		tree_get_path(&waits->profile->tree, waits->list.at[i].node, &path);

		struct stack_shape shape = classify_stack(&classifier, &path);

		for (size_t frame = shape.kernel_start; frame < shape.end; frame++)
			if (!slice_matches(names_slice(names, path.at[frame]),
					   FRAME_PREEMPTED " [on* " FRAME_UNKNOWN))
				hashmap_set(kernel, path.at[frame], true);
	}
}

bool background_is_dark(struct background background)
{
	uint32_t color = background.top;

	return background.is_set &&
	       3 * (color >> 16) + 6 * (color >> 8 & 0xff) + (color & 0xff) < 1100;
}

uint32_t prose_color(const struct prose *prose, struct background background)
{
	return background_is_dark(background) ? PAPER_COLOR
	       : prose->muted		      ? MUTED_COLOR
					      : INK_COLOR;
}

static double prose_length(struct slice text, struct prose_style style)
{
	return (double)cell_count(text) * style.size *
	       (style.bold ? bold_prose_width : prose_width);
}

static void add_line(struct composer *composer, struct slice text, struct prose_style style)
{
	list_add(&composer->scene->prose,
		 (struct prose){ MARGIN + style.indent, round(composer->y + style.size), style.size,
				 style.bold, style.muted,
				 must_have(strndup(text.at, text.length)) });
}

static void add_paragraph(struct composer *composer, const char *text, struct prose_style style)
{
	double room = composer->scene->width - 2 * MARGIN - style.indent;
	size_t cells = (size_t)MAX(room / prose_length(slice_of("x"), style), 2);

	for (struct slice rest = slice_trim(slice_of(text)); rest.length;) {
		add_line(composer, take_wrapped_line(&rest, cells), style);
		composer->y += round(style.size * line_spacing);
	}
}

static void add_swatch(struct composer *composer, double indent, double text_size, uint32_t color)
{
	list_add(&composer->scene->swatches,
		 (struct patch){ MARGIN + indent, round(composer->y + text_size) - SWATCH_SIZE + 1,
				 SWATCH_SIZE, SWATCH_SIZE, color });
}

static void add_header(struct composer *composer, const struct caption *caption)
{
	add_paragraph(composer, caption->title, (struct prose_style){ TITLE_SIZE, .bold = true });
	if (caption->subtitle)
		add_paragraph(composer, caption->subtitle, (struct prose_style){ BODY_SIZE });
	add_paragraph(composer, caption->facts,
		      (struct prose_style){ SMALL_SIZE + 1, .muted = true });
	composer->y += 8;
	add_paragraph(composer, caption->headline, (struct prose_style){ BODY_SIZE, .bold = true });
	list_for_each(answer, &caption->answers) {
		composer->y += 1;
		add_swatch(composer, 0, BODY_SIZE, answer->color);
		add_paragraph(composer, answer->text,
			      (struct prose_style){ BODY_SIZE, SWATCH_ROOM });
	}
	composer->y += 6;
}

static void add_legend(struct composer *composer, const struct keyed_lines *legend)
{
	struct prose_style style = { SMALL_SIZE, .muted = true };
	double x = 0;

	list_for_each(key, legend) {
		double length = SWATCH_ROOM + prose_length(slice_of(key->text), style);

		if (x > 0 && x + length > composer->scene->width - 2 * MARGIN) {
			x = 0;
			composer->y += round(SMALL_SIZE * line_spacing);
		}
		add_swatch(composer, x, SMALL_SIZE, key->color);
		style.indent = x + SWATCH_ROOM - 2;
		add_line(composer, slice_of(key->text), style);
		x = round(x + length + 12);
	}
	if (legend->count)
		composer->y += round(SMALL_SIZE * line_spacing) + 4;
}

void panel_floors(const struct analysis *analysis, const struct caption *caption, enum panel panel,
		  double floors_ret[SIDE_COUNT])
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct side *whole = &analysis->waits->profile->sides[side];

		floors_ret[side] =
			MAX(whole->cut_off, caption->cut_off) *
			scaled(&analysis->scale, side,
			       caption->split ? analysis->findings.totals.by_panel[side][panel]
					      : whole->total);
	}
}

/* What all the frames of a panel share. */
struct panel_view {
	const struct panel_caption *caption;
	double whole; /* the weight that is 100% */
	double floors[SIDE_COUNT];
	double left, width, top;
	uint32_t rows;
};

static void add_change(struct text *tooltip, const struct analysis *analysis, const struct box *box,
		       const double *figures, enum presence presence)
{
	const struct scale *scale = &analysis->scale;
	enum side_index from = analysis->options->negate ? AFTER : BEFORE, to = !from;

	if (presence == PRESENT_IN_BOTH)
		text_printf(tooltip, "; %s", format_change(figures[from], figures[to]).text);
	else
		text_printf(tooltip, "; %s",
			    presence == PRESENT_NEW	  ? "new"
			    : presence == PRESENT_REMOVED ? "removed"
							  : "below the cut-off");
	text_printf(tooltip, ", was %s; self %s",
		    format_scaled(scale, BEFORE, box->weights[BEFORE]).text,
		    format_difference(scale, scaled(scale, from, box->self[from]),
				      scaled(scale, to, box->self[to]))
			    .text);
}

static void add_frame(struct composer *composer, const struct panel_view *view,
		      const struct box *box)
{
	const struct analysis *analysis = composer->analysis;
	struct draw_options *options = analysis->options;
	const char *name = box->name ? profile_true_name(analysis->waits->profile, box->name)
				     : view->caption->root_name;
	struct slice shown = frame_without_suffix(slice_of(name));
	double figures[SIDE_COUNT] = { scaled(&analysis->scale, AFTER, box->weights[AFTER]),
				       scaled(&analysis->scale, BEFORE, box->weights[BEFORE]) };
	enum presence presence = analysis_is_comparison(analysis)
					 ? presence_of(figures, view->floors)
					 : PRESENT_IN_BOTH;
	uint32_t row = options->inverted ? box->depth : view->rows - 1 - box->depth;
	struct frame frame = {
		.patch = { view->left + box->start * view->width,
			   view->top + row * options->row_height, box->width * view->width,
			   options->row_height - (options->row_height > 4) },
		.attributes = attributes_of(&options->attributes, name),
	};
	struct text label = {}, tooltip = {};

	if (analysis_coloring(analysis) == COLORING_CHANGE)
		frame.patch.color = color_of_figures(analysis, figures, presence);
	else if (analysis_coloring(analysis) == COLORING_REASON && box->in_waker)
		frame.patch.color = WAKER_COLOR;
	else if (analysis_coloring(analysis) == COLORING_REASON)
		frame.patch.color = color_of_reason(
			box->reason, hashmap_get(&composer->scene->kernel_names, box->name));
	else
		frame.patch.color = color_of_name(&options->palette, name, box->in_waker);
	frame.baseline = frame.patch.y + frame.patch.height / 2 + options->font_size * 0.35;

	double cells = (frame.patch.width - 2 * LABEL_INSET) /
		       (options->font_size * frame_font_width(options));
	const char *mark = presence == PRESENT_NEW	 ? " (new)"
			   : presence == PRESENT_REMOVED ? " (removed)"
							 : "";

	if (cells >= 1 && options->row_height >= options->font_size)
		add_label(&label, shown, (size_t)cells);
	if (label.length && (double)(cell_count(shown) + strlen(mark)) <= cells)
		text_add_string(&label, mark);
	frame.label = text_take(&label);

	text_printf(&tooltip, "%.*s (%s, %s", (int)shown.length, shown.at,
		    format_scaled(&analysis->scale, AFTER, box->weights[AFTER]).text,
		    format_percent(view->whole > 0 ? (double)box->weights[AFTER] / view->whole : 0)
			    .text);
	if (analysis_is_comparison(analysis))
		add_change(&tooltip, analysis, box, figures, presence);
	text_add_char(&tooltip, ')');
	frame.tooltip = text_take(&tooltip);
	list_add(&composer->scene->frames, frame);
}

static void add_heading(struct composer *composer, const struct panel_caption *panel)
{
	struct prose_style heading = { HEADING_SIZE, .bold = true };
	struct prose_style aside = { SMALL_SIZE + 1,
				     round(prose_length(slice_of(panel->heading), heading)) + 14,
				     .muted = true };

	composer->y += 8;
	if (aside.indent + prose_length(slice_of(panel->explanation), aside) <
	    composer->scene->width - 2 * MARGIN) {
		composer->y += HEADING_SIZE - aside.size;
		add_line(composer, slice_of(panel->explanation), aside);
		composer->y -= HEADING_SIZE - aside.size;
	}
	add_paragraph(composer, panel->heading, heading);
	composer->y += 2;
}

static void add_panel(struct composer *composer, const struct waits *waits,
		      const struct caption *caption, const struct panel_caption *panel,
		      size_t max_frames)
{
	const struct draw_options *options = composer->analysis->options;
	struct panel_view view = { panel, .left = MARGIN,
				   .width = composer->scene->width - 2 * MARGIN };
	struct layout_options placing = {
		.split = caption->split,
		.panel = panel->panel,
		.reverse = options->reverse,
		.chart = options->chart,
		.separate_threads = options->separate_threads,
		.min_width = options->min_width / (options->min_width_is_share ? 1 : view.width),
		.row_width = least_row_width(composer->analysis) / view.width,
		.max_boxes = max_frames,
		.max_rows = (uint32_t)MIN(MAX_ROWS, MAX_PANEL_HEIGHT / options->row_height),
	};
	AUTO_FREE struct layout layout;

	layout_waits(&layout, waits, &composer->analysis->scale, &placing);
	view.whole = (double)layout.boxes.at[0].weights[AFTER];

	double reference = options->reference_total * (double)power_of_ten(waits->unit.decimals);

	if (reference > view.whole && view.whole > 0) {
		view.width *= view.whole / reference;
		view.whole = reference;
	}
	if (panel->heading)
		add_heading(composer, panel);
	if (layout.too_deep) {
		AUTO_FREE char *notice = format_string(
			"Only the first %u levels are drawn. The rest count in their callers, and show on zoom in a browser.",
			layout.rows);

		add_paragraph(composer, notice, (struct prose_style){ SMALL_SIZE, .muted = true });
	}
	view.top = composer->y;
	view.rows = layout.rows;
	panel_floors(composer->analysis, caption, panel->panel, view.floors);
	list_for_each(box, &layout.boxes)
		add_frame(composer, &view, box);
	composer->y = ceil(composer->y + layout.rows * options->row_height) + 6;
}

void scene_compose(struct scene *scene_ret, const struct analysis *analysis,
		   const struct waits *waits, const struct caption *caption,
		   const struct scene_options *options)
{
	struct composer composer = { scene_ret, analysis, MARGIN };

	*scene_ret = (struct scene){ .width = analysis->options->width,
				     .background = palette_background(&analysis->options->palette),
				     .font = analysis->options->font ?: DEFAULT_FRAME_FONT,
				     .font_size = analysis->options->font_size };
	find_kernel_names(waits, &scene_ret->kernel_names);
	if (!options->graph_only)
		add_header(&composer, caption);
	add_legend(&composer, &caption->legend);
	list_for_each(panel, &caption->panels)
		add_panel(&composer, waits, caption, panel,
			  MAX(options->max_frames / caption->panels.count, 1));
	list_for_each(line, &caption->notes)
		add_paragraph(&composer, *line, (struct prose_style){ SMALL_SIZE, .muted = true });
	scene_ret->height = composer.y + MARGIN;
}

void scene_free(struct scene *scene)
{
	list_for_each(prose, &scene->prose)
		free(prose->text);
	list_for_each(frame, &scene->frames) {
		free(frame->label);
		free(frame->tooltip);
	}
	hashmap_free(&scene->kernel_names);
	free(scene->prose.at);
	free(scene->swatches.at);
	free(scene->frames.at);
}
