#include "core/formats/write_folded.h"

#include "core/formats/details.h"

static void add_escape(struct text *line, char character)
{
	text_printf(line, "\\x%02x", character);
}

/* The space that would make a reader take the leaf's end for a count, or trim it. */
static const char *misleading_space(struct slice leaf)
{
	struct slice rest = leaf;
	struct decimal number;

	if (slice_ends(leaf, " "))
		return slice_end(leaf) - 1;
	if (decimal_parse(slice_take_last_word(&rest), &number) == DECIMAL_INVALID || !rest.length)
		return NULL;
	return slice_end(rest) - 1;
}

static void add_stack(struct text *line, const struct profile *profile, const struct path *path)
{
	for (size_t i = 0; i < path->count; i++) {
		struct slice name = names_slice(&profile->names, path->at[i]);

		if (i) {
			text_add_char(line, ';');
		} else if (name.at[0] == '#' || name.at[0] == ' ') {
			add_escape(line, name.at[0]);
			name = slice_between(name.at + 1, slice_end(name));
		}

		const char *space = i + 1 == path->count ? misleading_space(name) : NULL;

		if (space) {
			text_add(line, name.at, space - name.at);
			add_escape(line, ' ');
			name = slice_between(space + 1, slice_end(name));
		}
		text_add(line, name.at, name.length);
	}
}

void write_folded_scaled(const struct profile *profile, double before_factor, FILE *out)
{
	CLEANUP(lines_free) struct lines lines = {};
	AUTO_FREE struct path path = {};
	AUTO_TEXT struct text line = {};

	for (size_t node = 1; node < profile->tree.nodes.count; node++) {
		uint64_t after = profile_weight(profile, AFTER, node);
		uint64_t before = profile_weight(profile, BEFORE, node);

		if (!after && !before)
			continue;
		if (before_factor != 1)
			before = (uint64_t)MIN((double)before * before_factor + 0.5, 0x1p63);
		text_cut(&line, 0);
		tree_get_path(&profile->tree, node, &path);
		add_stack(&line, profile, &path);
		if (profile->is_comparison)
			text_printf(&line, " %s", format_decimal(before, profile->decimals).text);
		text_printf(&line, " %s", format_decimal(after, profile->decimals).text);
		list_add(&lines, copy_string(line.at));
	}
	list_sort(&lines, compare_strings);
	list_for_each(sorted, &lines)
		fprintf(out, "%s\n", *sorted);
}

void write_folded(const struct profile *profile, FILE *out)
{
	write_folded_scaled(profile, 1, out);
}

void write_recording(const struct profile *profile, FILE *out)
{
	CLEANUP(lines_free) struct lines lines = {};
	const char *id = details_common(&profile->sides[AFTER].details, id) ?: "";

	write_folded(profile, out);
	if (profile->is_comparison)
		return;
	list_details(profile, AFTER,
		     &(struct detail_choice){ .cut_off = profile->sides[AFTER].cut_off,
					      .metric_room = SIZE_MAX,
					      .timeline_room = SIZE_MAX },
		     &lines);

	size_t listed = lines.count;

	for (size_t i = 1; i < names_limit(&profile->true_names); i++)
		lines_add_json(&lines, json_pack("{ss ss ss}", "type", "name", "id", id, "name",
						 names_text(&profile->true_names, i)));
	lines_sort_from(&lines, listed);
	list_for_each(line, &lines)
		fprintf(out, DETAIL_PREFIX "%s\n", *line);
}
