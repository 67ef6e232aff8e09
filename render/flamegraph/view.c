/* Tells the page's script how the picture was drawn, so that it can draw it again. */
#include "core/profile/timeline.h"
#include "render/flamegraph/page.h"
#include <inttypes.h>

static json_t *color_json(uint32_t color)
{
	return json_string(format_color(color).text);
}

static json_t *keyed_lines_json(const struct keyed_lines *lines)
{
	json_t *array = json_array();

	list_for_each(line, lines)
		json_array_append_new(array, json_pack("{ss so}", "text", line->text, "color",
						       color_json(line->color)));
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

static json_t *panels_json(const struct analysis *analysis, const struct caption *caption)
{
	json_t *panels = json_array();
	double floors[SIDE_COUNT];

	list_for_each(panel, &caption->panels) {
		panel_floors(analysis, caption, panel->panel, floors);
		json_array_append_new(panels,
				      json_pack("{ss ss ss? ss? s[ff]}", "holds",
						!caption->split		     ? "all"
						: panel->panel == PANEL_IDLE ? "idle"
									     : "stalls",
						"root", panel->root_name, "heading", panel->heading,
						"explanation", panel->explanation, "floors",
						floors[AFTER], floors[BEFORE]));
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

/* Towers, attributes and kernel frames, each by the index of an embedded name. */
static void add_name_extras(json_t *view, const struct analysis *analysis, const struct page *page)
{
	const struct path *names = &page->embedded.names;
	struct profile *profile = analysis->waits->profile;
	AUTO_FREE uint32_t *thread_group_of = thread_group_names(profile);
	json_t *thread_groups = json_object(), *attributes = json_object(), *kernel = json_array();

	for (size_t i = 0; i < names->count; i++) {
		uint32_t name = names->at[i];
		json_t *extras = attributes_of(&analysis->options->attributes,
					       profile_true_name(profile, name));

		if (thread_group_of[name] != name && !analysis->options->separate_threads)
			json_object_set_new(
				thread_groups, format_decimal(i, 0).text,
				json_string(profile_true_name(profile, thread_group_of[name])));
		if (hashmap_get(&page->scene.kernel_names, name))
			json_array_append_new(kernel, json_count(i));
		if (extras)
			json_object_set(attributes, format_decimal(i, 0).text, extras);
	}
	json_object_set_new(view, "kernelNames", kernel);
	json_object_set_new(view, "towers", thread_groups);
	json_object_set_new(view, "attributes", attributes);
}

static json_t *layout_json(const struct draw_options *options, const struct scene *scene)
{
	return json_pack("{sb sb sb sb sf sf sf sb so sf sf}", "inverted", options->inverted,
			 "reverse", options->reverse, "chart", options->chart, "separateThreads",
			 options->separate_threads, "width",
			 options->width_is_fixed ? options->width : 0.0, "rowHeight",
			 options->row_height, "minWidth", options->min_width, "minWidthIsShare",
			 options->min_width_is_share, "font", json_printable(scene->font),
			 "fontSize", options->font_size, "fontWidth", frame_font_width(options));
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

/* Leads from the key of a stack with wait events to its places among the embedded weights. */
static json_t *timeline_json(const struct waits *waits)
{
	const struct details *details = &waits->profile->sides[AFTER].details;
	AUTO_FREE uint64_t *keys = profile_stack_keys(waits->profile);
	json_t *stacks = json_object(), *offsets = json_object();
	size_t index = 0;

	list_for_each(wait, &waits->list) {
		AUTO_FREE char *key = format_string("%016" PRIx64, keys[wait->node]);
		if (!wait->weight)
			continue;
		if (!json_object_get(stacks, key))
			json_object_set_new(stacks, key, json_array());
		json_array_append_new(json_object_get(stacks, key), json_count(index++));
	}
	for (size_t i = 1; i < names_limit(&details->ids); i++)
		json_set_count(offsets, names_text(&details->ids, i),
			       recording_offset_ns(details, names_text(&details->ids, i)));
	return json_pack("{so so}", "stacks", stacks, "offsets", offsets);
}

void page_add_view(struct page *page, const struct analysis *analysis, const struct waits *waits)
{
	struct background background = page->scene.background;
	AUTO_JSON json_t *view = must_have(json_pack(
		"{so so so so so so sb}", "caption", caption_json(&page->caption), "panels",
		panels_json(analysis, &page->caption), "layout",
		layout_json(analysis->options, &page->scene), "scale", scale_json(analysis),
		"colors", colors_json(analysis, &page->embedded.names), "nameType",
		json_printable(analysis->options->name_type), "offCpu", analysis->waits->off_cpu));

	if (background.is_set)
		json_object_set_new(view, "background",
				    json_pack("{so so sb}", "top", color_json(background.top),
					      "bottom", color_json(background.bottom), "dark",
					      background_is_dark(background)));
	json_object_set_new(json_object_get(view, "layout"), "leastRowWidth",
			    json_real(least_row_width(analysis)));
	if (page->timeline_bytes && !analysis->options->chart)
		json_object_set_new(view, "timeline", timeline_json(waits));
	add_name_extras(view, analysis, page);
	text_add_json(&page->view, view);
}
