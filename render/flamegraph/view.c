/* Tells the page's script how the picture was drawn, so that it can draw it again. */
#include <ctype.h>

#include "core/formats/details.h"
#include "core/formats/json.h"
#include "core/profile/frame.h"
#include "render/flamegraph/label.h"
#include "render/flamegraph/layout.h"
#include "render/flamegraph/page.h"

enum {
	MAX_FILE_NAME = 40,
};

/* The script has no copy of these. templates/types.d.ts lists their names. */
static json_t *constants_json(void)
{
#define CONSTANT(name)      \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		double value;
	} numbers[] = {
		CONSTANT(BADGE_FONT_SIZE),  CONSTANT(BADGE_SIZE),
		CONSTANT(DOMINANT_SHARE),   CONSTANT(EMBED_DEFAULT_CLASS),
		CONSTANT(EMBED_INDEX_BASE), CONSTANT(FOLDED_FADE),
		CONSTANT(HATCH_OPACITY),    CONSTANT(HATCH_PITCH),
		CONSTANT(KIND_IDLE),	    CONSTANT(KIND_IDLE_GUESSED),
		CONSTANT(KIND_RUNNING),	    CONSTANT(KIND_WOKEN),
		CONSTANT(LABEL_INSET),	    CONSTANT(MARGIN),
		CONSTANT(MAX_LEVELS),	    CONSTANT(MIN_COUNTED_CELLS),
		CONSTANT(MIN_LABEL_CELLS),  CONSTANT(MIN_STRIP_WIDTH),
		CONSTANT(OUTLINED_WIDTH),   CONSTANT(ROLE_FOLDED),
		CONSTANT(ROLE_SHOWN),	    CONSTANT(STRIP_ROWS),
		CONSTANT(MARK_LINE_HEIGHT), CONSTANT(CHANGE_IN_BOTH),
	};
	static const struct {
		const char *name, *value;
	} strings[] = {
		CONSTANT(DETAIL_PREFIX), CONSTANT(EMBED_MARK),	     CONSTANT(FRAME_WAKER_MARK),
		CONSTANT(FRAME_WOKEN),	 CONSTANT(WAKER_MARK_LABEL),
	};
	json_t *constants = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_object_set_new(constants, numbers[i].name, json_real(numbers[i].value));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		json_object_set_new(constants, strings[i].name, json_string(strings[i].value));
	return constants;
}

static json_t *color_json(uint32_t color)
{
	return json_string(format_color(color).text);
}

static json_t *keyed_lines_json(const struct keyed_lines *lines)
{
	json_t *array = json_array();

	list_for_each(line, lines)
		json_array_append_new(array, json_pack("{ss so si sb}", "text", line->text, "color",
						       color_json(line->color), "number",
						       line->number, "hatched", line->hatched));
	return array;
}

static json_t *caption_json(const struct caption *caption)
{
	json_t *notes = json_array();

	list_for_each(line, &caption->notes)
		json_array_append_new(notes, json_string(*line));
	return json_pack("{ss ss? ss ss so so so}", "title", caption->title, "subtitle",
			 caption->subtitle, "facts", caption->facts, "headline", caption->headline,
			 "answers", keyed_lines_json(&caption->answers), "legend",
			 keyed_lines_json(&caption->legend), "notes", notes);
}

static const char *what_panel_holds(const struct caption *caption,
				    const struct panel_caption *panel)
{
	if (panel->graph != GRAPH_THREADS)
		return panel->graph == GRAPH_TASKS ? "tasks" : "requests";
	if (!caption->split)
		return "all";
	return panel->panel == PANEL_IDLE ? "idle" : "stalls";
}

static json_t *panels_json(const struct analysis *analysis, const struct caption *caption)
{
	json_t *panels = json_array();
	double floors[SIDE_COUNT];

	list_for_each(panel, &caption->panels) {
		panel_floors(analysis, caption, panel, floors);
		json_array_append_new(
			panels,
			json_pack("{ss si ss ss? ss? s[ff] sf}", "holds",
				  what_panel_holds(caption, panel), "graph", panel->graph, "root",
				  panel->root_name, "heading", panel->heading, "explanation",
				  panel->explanation, "floors", floors[AFTER], floors[BEFORE],
				  "strip", panel->is_strip ? MAX(panel->strip_width, 1e-9) : 0.0));
	}
	return panels;
}

/* Six hex digits for each embedded name. */
static json_t *name_colors_json(const struct analysis *analysis, const struct path *names,
				bool in_waker)
{
	AUTO_TEXT struct text colors = {};

	list_for_each(name, names) {
		uint32_t color =
			color_of_name(&analysis->options->palette,
				      profile_true_name(analysis->waits->profile, *name), in_waker);

		text_add_string(&colors, format_color(color).text + 1);
	}
	return json_string(text_string(&colors));
}

static json_t *colors_json(const struct analysis *analysis, const struct path *names)
{
	static const char *const modes[] = { "reason", "name", "change" };
	struct palette *palette = &analysis->options->palette;
	json_t *reasons = json_array();
	json_t *colors = json_pack("{ss so s[ooo]}", "by", modes[analysis_coloring(analysis)],
				   "reasons", reasons, "change", color_json(color_of_change(-1)),
				   color_json(color_of_change(0)), color_json(color_of_change(1)));

	json_object_set_new(colors, "waker", color_json(WAKER_COLOR));
	json_object_set_new(colors, "process", color_json(PROCESS_COLOR));
	json_object_set_new(colors, "negate", json_boolean(analysis->options->negate));
	for (enum reason reason = 0; reason <= REASON_MIXED; reason++)
		json_array_append_new(
			reasons, json_pack("{ss so so}", "name",
					   reason == REASON_MIXED ? "" : reason_name(reason),
					   "user", color_json(color_of_reason(reason, false)),
					   "kernel", color_json(color_of_reason(reason, true))));
	if (analysis_coloring(analysis) == COLORING_NAME) {
		json_object_set_new(colors, "names", name_colors_json(analysis, names, false));
		json_object_set_new(colors, "root",
				    color_json(color_of_name(palette, "all", false)));
		if (palette->name && !strcmp(palette->name, "chain"))
			json_object_set_new(colors, "wakers",
					    name_colors_json(analysis, names, true));
	}
	return colors;
}

static json_t *attribute_list_json(const struct attribute_list *list)
{
	json_t *object = list->count ? json_object() : NULL;

	list_for_each(attribute, list)
		json_object_set_new(object, attribute->name, json_string(attribute->value));
	return object;
}

static json_t *attributes_json(const struct frame_attributes *attributes)
{
	return json_pack("{ss* so* so*}", "title", attributes->title, "group",
			 attribute_list_json(&attributes->group), "link",
			 attribute_list_json(&attributes->link));
}

/* By the index of an embedded name. */
static json_t *thread_groups_json(struct profile *profile, const struct path *names,
				  const struct draw_options *options)
{
	AUTO_FREE uint32_t *group_of = thread_group_names(profile);
	json_t *groups = json_object();

	for (size_t i = 0; i < names->count && !options->separate_threads; i++)
		if (group_of[names->at[i]] != names->at[i])
			json_object_set_new(
				groups, format_decimal(i, 0).text,
				json_string(profile_true_name(profile, group_of[names->at[i]])));
	return groups;
}

/* By the index of an embedded name. */
static json_t *name_attributes_json(const struct analysis *analysis, const struct path *names)
{
	json_t *attributes = json_object();

	for (size_t i = 0; i < names->count; i++) {
		const struct frame_attributes *extras =
			attributes_of(&analysis->options->attributes,
				      profile_true_name(analysis->waits->profile, names->at[i]));

		if (extras)
			json_object_set_new(attributes, format_decimal(i, 0).text,
					    attributes_json(extras));
	}
	return attributes;
}

static json_t *layout_json(const struct analysis *analysis, const struct scene *scene)
{
	const struct draw_options *options = analysis->options;

	return json_pack(
		"{sb sb sb sb sb sf sf sf sb s[ff] so sf sf}", "inverted", options->inverted,
		"reverse", options->reverse, "chart", options->chart, "separateThreads",
		options->separate_threads, "wokenFrames", draws_woken_frames(options), "width",
		options->width_is_fixed ? options->width : 0.0, "rowHeight", options->row_height,
		"minWidth", options->min_width, "minWidthIsShare", options->min_width_is_share,
		"leastRowWidth", least_row_width(analysis, false), least_row_width(analysis, true),
		"font", json_printable(scene->font), "fontSize", options->font_size, "fontWidth",
		frame_font_width(options));
}

static json_t *scale_json(const struct scale *scale, const struct draw_options *options)
{
	return json_pack("{ss sf s[ff] ss sf si}", "unit", scale->unit.name, "ns", scale->unit.ns,
			 "factors", scale->factors[AFTER], scale->factors[BEFORE], "suffix",
			 basis_suffix(scale->basis), "reference",
			 options->reference_total * (double)power_of_ten(scale->unit.decimals),
			 "decimals", scale->unit.decimals);
}

/* Few stacks differ in their roles, so each row of digits is listed once. */
static json_t *folding_json(const struct folding *folding, const struct waits *waits)
{
	CLEANUP(names_free) struct names patterns = {};
	AUTO_TEXT struct text digits = {};
	json_t *roles = json_array(), *of_stack = json_array();

	for (size_t i = 0; i < waits->list.count; i++) {
		if (!waits->list.at[i].weight)
			continue;
		text_cut(&digits, 0);
		for (size_t at = folding->starts.at[i]; at < folding->starts.at[i + 1]; at++)
			text_add_char(&digits, (char)('0' + folding->roles.at[at]));

		uint32_t pattern = names_add(&patterns, slice_of(text_string(&digits))) - 1;

		if (pattern == json_array_size(roles))
			json_array_append_new(roles, json_string(text_string(&digits)));
		json_array_append_new(of_stack, json_count(pattern));
	}
	return json_pack("{so so}", "roles", roles, "ofStack", of_stack);
}

/* A digit for each stack. */
static json_t *steady_json(const struct waits *waits)
{
	AUTO_TEXT struct text digits = {};

	list_for_each(wait, &waits->list)
		if (wait->weight)
			text_add_char(&digits, wait->steady ? '1' : '0');
	return json_string(text_string(&digits));
}

/* Four numbers for each run of stacks: the finding, the level, the first stack and their count. */
static json_t *marks_json(const struct graph *graph)
{
	AUTO_FREE LIST(size_t) runs = {};
	json_t *array = json_array();
	size_t stack = 0, counted = 0;

	list_for_each(mark, &graph->marks) {
		size_t *run = runs.count ? &runs.at[runs.count - 4] : NULL;

		for (; counted < mark->wait; counted++)
			stack += graph->waits.list.at[counted].weight > 0;
		if (run && run[0] == mark->number && run[1] == mark->level &&
		    run[2] + run[3] == stack) {
			run[3]++;
			continue;
		}
		list_add(&runs, mark->number);
		list_add(&runs, mark->level);
		list_add(&runs, stack);
		list_add(&runs, 1);
	}
	list_for_each(number, &runs)
		json_array_append_new(array, json_count(*number));
	return array;
}

static json_t *row_json(const struct row *row)
{
	return json_pack("{si so sb sb}", "reason", row->reason, "color",
			 color_json(color_of_row(row)), "isProcess", row->is_process, "hatched",
			 row->is_hatched);
}

/* `names` are those of its stacks, as they were embedded. */
static json_t *graph_json(const struct graph *graph, const struct path *names,
			  const struct draw_options *options)
{
	json_t *kernel = json_array(), *rows = json_object();
	json_t *json =
		json_pack("{so so so so so}", "scale", scale_json(&graph->scale, options), "marks",
			  marks_json(graph), "kernelNames", kernel, "rows", rows, "threadGroups",
			  thread_groups_json(graph->waits.profile, names, options));

	for (size_t i = 0; i < names->count; i++) {
		const struct row *row = rows_find(&graph->rows, names->at[i]);

		if (hashmap_get(&graph->kernel_names, names->at[i]))
			json_array_append_new(kernel, json_count(i));
		if (row)
			json_object_set_new(rows, format_decimal(i, 0).text, row_json(row));
	}
	if (graph->folding.starts.count)
		json_object_set_new(json, "folding", folding_json(&graph->folding, &graph->waits));
	if (graph->waits.profile->is_comparison)
		json_object_set_new(json, "steady", steady_json(&graph->waits));
	return json;
}

/* With its stacks, spelled as the embedded profile spells the threads'. */
static json_t *own_graph_json(const struct graph *graph, const struct draw_options *options)
{
	CLEANUP(embedded_free) struct embedded embedded = {};

	if (!graph->waits.profile)
		return json_null();
	embed_waits(&graph->waits, &(struct embed_options){ .without_threads = true }, &embedded);

	AUTO_JSON json_t *stacks = must_have(json_loads(embedded.json.at, 0, NULL));
	json_t *json = graph_json(graph, &embedded.names, options);

	json_object_set(json, "tree", json_object_get(stacks, "tree"));
	json_object_set(json, "names", json_object_get(stacks, "names"));
	return json;
}

static json_t *graphs_json(const struct page *page, const struct draw_options *options)
{
	const struct graph *graphs = page->scene.graphs;
	json_t *array = json_pack("[o]", graph_json(graphs, &page->embedded.names, options));

	for (enum graph_kind kind = GRAPH_THREADS + 1; kind < GRAPH_COUNT; kind++)
		json_array_append_new(array, own_graph_json(&graphs[kind], options));
	return array;
}

/* "gunicorn-2027-01-01-120000": of the first word of the target, only letters and digits. */
static json_t *file_name_json(const struct analysis *analysis)
{
	const struct details *details = analysis_details(analysis, AFTER);
	AUTO_TEXT struct text name = {};

	for (const char *at = details_common(details, target) ?: "";
	     *at && *at != ' ' && name.length < MAX_FILE_NAME; at++)
		text_add_char(&name, isalnum((unsigned char)*at) ? *at : '_');
	if (!name.length)
		text_add_string(&name, "profile");
	if (details_start_ns(details))
		text_add_string(
			&name, format_utc("-%F-%H%M%S", details_start_ns(details) / NS_PER_S).text);
	return json_string(name.at);
}

void page_add_view(struct page *page, const struct analysis *analysis)
{
	struct background background = page->scene.background;
	AUTO_JSON json_t *view = must_have(json_pack(
		"{so so so so so so sb}", "caption", caption_json(&page->caption), "panels",
		panels_json(analysis, &page->caption), "layout",
		layout_json(analysis, &page->scene), "graphs", graphs_json(page, analysis->options),
		"colors", colors_json(analysis, &page->embedded.names), "nameType",
		json_printable(analysis->options->name_type), "offCpu", analysis->waits->off_cpu));

	if (background.is_set)
		json_object_set_new(view, "background",
				    json_pack("{so so sb}", "top", color_json(background.top),
					      "bottom", color_json(background.bottom), "dark",
					      background_is_dark(background)));
	json_object_set_new(view, "fileName", file_name_json(analysis));
	json_object_set_new(view, "constants", constants_json());
	if (page->intervals.length)
		json_object_set_new(view, "intervals", json_string(page->intervals.at));
	json_object_set_new(view, "attributes",
			    name_attributes_json(analysis, &page->embedded.names));
	text_add_json(&page->view, view);
}
