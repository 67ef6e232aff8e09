/* Tells the page's script how the picture was drawn, so that it can draw it again. */
#include "core/formats/details.h"
#include "core/formats/json.h"
#include "core/profile/frame.h"
#include "render/flamegraph/label.h"
#include "render/flamegraph/layout.h"
#include "render/flamegraph/page.h"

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
		json_array_append_new(array,
				      json_pack("{ss so si sb sf}", "text", line->text, "color",
						color_json(line->color), "number", line->number,
						"hatched", line->hatched, "share", line->share));
	return array;
}

static json_t *caption_json(const struct caption *caption)
{
	json_t *notes = json_array();

	list_for_each(line, &caption->notes)
		json_array_append_new(notes, json_string(*line));
	return json_pack("{ss ss? ss ss so so so ss? so}", "title", caption->title, "subtitle",
			 caption->subtitle, "facts", caption->facts, "headline", caption->headline,
			 "answers", keyed_lines_json(&caption->answers), "legend",
			 keyed_lines_json(&caption->legend), "notes", notes, "requestHeading",
			 caption->compact ? caption->request_heading : NULL, "requestParts",
			 keyed_lines_json(&caption->request_parts));
}

static json_t *panels_json(const struct analysis *analysis, const struct caption *caption)
{
	json_t *panels = json_array();
	double floors[SIDE_COUNT];

	list_for_each(panel, &caption->panels) {
		panel_floors(analysis, caption, panel->panel, floors);
		json_array_append_new(
			panels, json_pack("{ss ss ss? ss? s[ff] sf}", "holds",
					  panel->of_tasks	       ? "tasks"
					  : !caption->split	       ? "all"
					  : panel->panel == PANEL_IDLE ? "idle"
								       : "stalls",
					  "root", panel->root_name, "heading", panel->heading,
					  "explanation", panel->explanation, "floors",
					  floors[AFTER], floors[BEFORE], "strip",
					  panel->is_strip ? MAX(panel->strip_width, 1e-9) : 0.0));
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

/* Attributes and kernel frames, each by the index of an embedded name. */
static void add_name_extras(json_t *view, const struct analysis *analysis, const struct page *page)
{
	const struct path *names = &page->embedded.names;
	struct profile *profile = analysis->waits->profile;
	json_t *attributes = json_object(), *kernel = json_array();

	for (size_t i = 0; i < names->count; i++) {
		uint32_t name = names->at[i];
		const struct frame_attributes *extras = attributes_of(
			&analysis->options->attributes, profile_true_name(profile, name));

		if (hashmap_get(&page->scene.kernel_names, name))
			json_array_append_new(kernel, json_count(i));
		if (extras)
			json_object_set_new(attributes, format_decimal(i, 0).text,
					    attributes_json(extras));
	}
	json_object_set_new(view, "kernelNames", kernel);
	json_object_set_new(view, "threadGroups",
			    thread_groups_json(profile, names, analysis->options));
	json_object_set_new(view, "attributes", attributes);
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

static json_t *scale_json(const struct analysis *analysis)
{
	const struct scale *scale = &analysis->scale;

	return json_pack("{ss sf s[ff] ss sf sb}", "unit", scale->unit.name, "ns", scale->unit.ns,
			 "factors", scale->factors[AFTER], scale->factors[BEFORE], "suffix",
			 basis_suffix(scale->basis), "reference",
			 analysis->options->reference_total *
				 (double)power_of_ten(scale->unit.decimals),
			 "negate", analysis->options->negate);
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

static void add_steady_digits(struct text *digits, const struct waits *waits)
{
	list_for_each(wait, &waits->list)
		if (wait->weight)
			text_add_char(digits, wait->steady ? '1' : '0');
}

/* A digit for each stack. */
static json_t *steady_json(const struct waits *waits, const struct waits *tasks)
{
	AUTO_TEXT struct text digits = {};

	add_steady_digits(&digits, waits);
	add_steady_digits(&digits, tasks);
	return json_string(text_string(&digits));
}

static json_t *marks_json(const struct marks *marks, const struct waits *waits)
{
	json_t *array = json_array();

	list_for_each(mark, marks) {
		size_t stack = 0;

		for (size_t i = 0; i < mark->wait; i++)
			stack += waits->list.at[i].weight > 0;
		json_array_append_new(array, json_pack("{si so so}", "number", mark->number,
						       "stack", json_count(stack), "level",
						       json_count(mark->level)));
	}
	return array;
}

/* The tasks' stacks, spelled as the embedded profile spells the threads'. */
static json_t *tasks_json(const struct task_graph *tasks, const struct draw_options *options)
{
	CLEANUP(embedded_free) struct embedded embedded = {};

	embed_waits(&tasks->waits, &(struct embed_options){ .without_threads = true }, &embedded);

	json_t *json = must_have(json_loads(embedded.json.at, 0, NULL));

	json_object_del(json, "details");
	json_object_set_new(json, "threadGroups",
			    thread_groups_json(tasks->waits.profile, &embedded.names, options));
	json_object_set_new(json, "folding", folding_json(&tasks->folding, &tasks->waits));
	json_object_set_new(json, "marks", marks_json(&tasks->marks, &tasks->waits));
	return json;
}

void page_add_view(struct page *page, const struct analysis *analysis, const struct waits *waits)
{
	struct background background = page->scene.background;
	AUTO_JSON json_t *view = must_have(json_pack(
		"{so so so so so so sb}", "caption", caption_json(&page->caption), "panels",
		panels_json(analysis, &page->caption), "layout",
		layout_json(analysis, &page->scene), "scale", scale_json(analysis), "colors",
		colors_json(analysis, &page->embedded.names), "nameType",
		json_printable(analysis->options->name_type), "offCpu", analysis->waits->off_cpu));

	if (background.is_set)
		json_object_set_new(view, "background",
				    json_pack("{so so sb}", "top", color_json(background.top),
					      "bottom", color_json(background.bottom), "dark",
					      background_is_dark(background)));
	json_object_set_new(view, "constants", constants_json());
	json_object_set_new(view, "marks", marks_json(&page->scene.marks, waits));
	if (analysis_is_comparison(analysis))
		json_object_set_new(view, "steady", steady_json(waits, &page->scene.tasks.waits));
	if (page->caption.compact)
		json_object_set_new(view, "folding", folding_json(&page->scene.folding, waits));
	if (page->scene.tasks.waits.profile)
		json_object_set_new(view, "tasks",
				    tasks_json(&page->scene.tasks, analysis->options));
	if (page->intervals.length)
		json_object_set_new(view, "intervals", json_string(page->intervals.at));
	add_name_extras(view, analysis, page);
	text_add_json(&page->view, view);
}
