#include "render/flamegraph/scene.h"

#include <math.h>

#include "core/profile/frame.h"
#include "render/flamegraph/frame_shapes.h"
#include "render/flamegraph/label.h"
#include "render/flamegraph/request_graph.h"
#include "render/flamegraph/task_graph.h"

enum {
	TITLE_SIZE = 19,
	HEADING_SIZE = 14,
	BODY_SIZE = 13,
	ANSWER_SIZE = 15, /* still readable when a tracker shrinks the picture to 800 px */
	SMALL_SIZE = 11,
	REQUEST_STACK_BYTES = 200, /* as estimated */
	MAX_REQUEST_STACKS = 4000,
	SWATCH_SIZE = 11,
	SWATCH_ROOM = 17,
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

double least_row_width(const struct analysis *analysis, bool compact)
{
	if (!analysis->waits->off_cpu || analysis->options->min_width_is_given)
		return 0;
	return compact ? BADGE_SIZE : 1.5;
}

bool draws_woken_frames(const struct draw_options *options)
{
	return !options->one_panel && !options->chart;
}

static void find_kernel_names(const struct waits *waits, struct hashmap *kernel)
{
	const struct names *names = &waits->profile->names;
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };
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

static void add_swatch(struct composer *composer, double indent, double text_size,
		       const struct keyed_line *key)
{
	list_add(&composer->scene->swatches,
		 (struct patch){ MARGIN + indent, round(composer->y + text_size) - SWATCH_SIZE + 1,
				 SWATCH_SIZE, SWATCH_SIZE, key->color, key->hatched });
}

static void add_header(struct composer *composer, const struct caption *caption)
{
	double size = caption->compact ? ANSWER_SIZE : BODY_SIZE;
	double indent = caption->compact ? BADGE_SIZE + 5 : 0;

	add_paragraph(composer, caption->title, (struct prose_style){ TITLE_SIZE, .bold = true });
	if (caption->subtitle)
		add_paragraph(composer, caption->subtitle, (struct prose_style){ BODY_SIZE });
	add_paragraph(composer, caption->facts,
		      (struct prose_style){ SMALL_SIZE + 1, .muted = true });
	composer->y += 8;
	add_paragraph(composer, caption->headline, (struct prose_style){ size, .bold = true });
	list_for_each(answer, &caption->answers) {
		composer->y += 1;
		if (answer->number)
			list_add(&composer->scene->badges,
				 (struct badge){ MARGIN, composer->y + 2, answer->number });
		add_swatch(composer, indent, size, answer);
		add_paragraph(composer, answer->text,
			      (struct prose_style){ size, indent + SWATCH_ROOM });
	}
	composer->y += 6;
}

static void add_legend(struct composer *composer, const struct keyed_lines *legend,
		       struct prose_style style)
{
	double x = 0;

	list_for_each(key, legend) {
		double length = SWATCH_ROOM + prose_length(slice_of(key->text), style);

		if (x > 0 && x + length > composer->scene->width - 2 * MARGIN) {
			x = 0;
			composer->y += round(style.size * line_spacing);
		}
		add_swatch(composer, x, style.size, key);
		style.indent = x + SWATCH_ROOM - 2;
		add_line(composer, slice_of(key->text), style);
		x = round(x + length + 12);
	}
	if (legend->count)
		composer->y += round(style.size * line_spacing) + 4;
}

void panel_floors(const struct analysis *analysis, const struct caption *caption,
		  const struct panel_caption *panel, double floors_ret[SIDE_COUNT])
{
	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct side *whole = &analysis->waits->profile->sides[side];
		uint64_t weight = caption->split
					  ? analysis->findings.totals.by_panel[side][panel->panel]
					  : whole->total;
		double cut_off =
			panel->graph == GRAPH_THREADS ? MAX(whole->cut_off, caption->cut_off) : 0;

		floors_ret[side] = cut_off * scaled(&analysis->scale, side, weight);
	}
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

static void add_panel(struct composer *composer, const struct caption *caption,
		      const struct panel_caption *panel, size_t max_frames)
{
	const struct draw_options *options = composer->analysis->options;
	const struct graph *graph = &composer->scene->graphs[panel->graph];
	CLEANUP(layout_free) struct layout layout;
	struct panel_view view = { composer->analysis,
				   graph,
				   &layout,
				   panel,
				   .left = MARGIN,
				   .width = composer->scene->width - 2 * MARGIN };
	struct layout_options layout_options = {
		.split = caption->split && panel->graph == GRAPH_THREADS,
		.panel = panel->panel,
		.reverse = options->reverse,
		.chart = options->chart,
		.separate_threads = options->separate_threads,
		.min_width = options->min_width / (options->min_width_is_share ? 1 : view.width),
		.row_width = panel->is_strip
				     ? 0
				     : least_row_width(composer->analysis, caption->compact) /
					       view.width,
		.max_boxes = max_frames,
		.max_rows = panel->is_strip ? STRIP_ROWS
					    : (uint32_t)MIN(MAX_LEVELS,
							    MAX_PANEL_HEIGHT / options->row_height),
		.without_woken = !draws_woken_frames(options),
		.is_compact = caption->compact,
	};

	layout_graph(&layout, graph, &layout_options);
	view.whole = (double)layout.boxes.at[0].weights[AFTER];

	double reference =
		options->reference_total * (double)power_of_ten(graph->waits.unit.decimals);

	if (reference > view.whole && view.whole > 0) {
		view.width *= view.whole / reference;
		view.whole = reference;
	}
	if (panel->is_strip)
		view.width = MAX(view.width * panel->strip_width, MIN_STRIP_WIDTH);
	if (panel->heading)
		add_heading(composer, panel);
	if (layout.too_deep && !panel->is_strip) {
		AUTO_FREE char *notice = format_string(
			"Only the first %u levels are drawn. The rest count in their callers, and show on zoom in a browser.",
			layout.rows);

		add_paragraph(composer, notice, (struct prose_style){ SMALL_SIZE, .muted = true });
	}
	view.top = composer->y;
	panel_floors(composer->analysis, caption, panel, view.floors);
	list_for_each(box, &layout.boxes)
		scene_add_frame(composer->scene, &view, box);
	composer->y = ceil(composer->y + layout.rows * options->row_height) + 6;
}

/* A report lists more findings than a picture's header does. */
static size_t count_marked(const struct caption *caption, bool is_report)
{
	size_t limit = is_report ? MAX_MARKS : 0;

	list_for_each(answer, &caption->answers)
		limit = MAX(limit, answer->number);
	return limit;
}

static void build_graphs(struct graph *graphs, const struct analysis *analysis,
			 const struct waits *waits, const struct caption *caption,
			 const struct scene_options *options)
{
	struct graph *threads = &graphs[GRAPH_THREADS];
	size_t marked = count_marked(caption, options->is_report);
	size_t request_stacks =
		options->request_bytes
			? MIN(options->request_bytes / REQUEST_STACK_BYTES + 1, MAX_REQUEST_STACKS)
			: MAX_REQUEST_STACKS;

	*threads = (struct graph){ *waits, .scale = analysis->scale };
	marks_find(&threads->marks, &analysis->findings.stalls, marked, waits);
	if (caption->compact)
		fold_waits(&threads->folding, waits,
			   &(struct fold_options){ &threads->scale, &threads->marks,
						   .split = caption->split });
	find_kernel_names(waits, &threads->kernel_names);
	list_for_each(panel, &caption->panels) {
		if (panel->graph == GRAPH_TASKS)
			task_graph_build(&graphs[GRAPH_TASKS], analysis, marked);
		if (panel->graph == GRAPH_REQUESTS)
			request_graph_build(&graphs[GRAPH_REQUESTS], analysis, marked,
					    1.0 / (double)request_stacks);
	}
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
	build_graphs(scene_ret->graphs, analysis, waits, caption, options);
	if (!options->is_report)
		add_header(&composer, caption);
	add_legend(&composer, &caption->legend, (struct prose_style){ SMALL_SIZE, .muted = true });
	list_for_each(panel, &caption->panels)
		add_panel(&composer, caption, panel,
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
	free(scene->prose.at);
	free(scene->swatches.at);
	free(scene->frames.at);
	free(scene->badges.at);
	free(scene->mark_lines.at);
	/* Those of the threads are borrowed. */
	scene->graphs[GRAPH_THREADS].waits = (struct waits){};
	for (enum graph_kind kind = 0; kind < GRAPH_COUNT; kind++)
		graph_free(&scene->graphs[kind]);
}
