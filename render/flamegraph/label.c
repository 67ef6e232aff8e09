#include "render/flamegraph/label.h"

#define ELLIPSIS "…"

/* Past the alphabets, a glyph may come from any font, so take all but punctuation as wide. */
static size_t cells_of(uint32_t character)
{
	return character < 0x1100 || (character >= 0x2010 && character <= 0x22ff) ? 1 : 2;
}

static size_t measure(struct slice text, size_t limit, size_t *bytes_ret)
{
	size_t cells = 0;

	for (*bytes_ret = 0; *bytes_ret < text.length;) {
		uint32_t character;
		size_t size =
			utf8_decode(text.at + *bytes_ret, text.length - *bytes_ret, &character);

		if (cells + cells_of(character) > limit)
			break;
		cells += cells_of(character);
		*bytes_ret += size ?: 1;
	}
	return cells;
}

size_t cell_count(struct slice text)
{
	size_t bytes;

	return measure(text, SIZE_MAX, &bytes);
}

struct slice first_cells(struct slice text, size_t cells)
{
	size_t bytes;

	measure(text, cells, &bytes);
	return (struct slice){ text.at, bytes };
}

struct slice take_wrapped_line(struct slice *rest, size_t cells)
{
	struct slice line = first_cells(*rest, cells);
	const char *space =
		line.length < rest->length ? memrchr(line.at, ' ', line.length + 1) : NULL;

	if (space && space > line.at)
		line = slice_between(line.at, space);
	*rest = slice_trim(slice_between(slice_end(line), slice_end(*rest)));
	return line;
}

static void add_without_templates(struct text *text, struct slice name)
{
	size_t depth = 0;

	for (size_t i = 0; i < name.length; i++) {
		struct slice before = { name.at, i };
		char character = name.at[i];

		if (character == '<' && (depth || (!slice_ends(before, "operator") &&
						   !slice_ends(before, "operator<")))) {
			if (!depth++)
				text_add_string(text, "<" ELLIPSIS ">");
		} else if (character == '>' && depth && !slice_ends(before, "-")) {
			depth--;
		} else if (!depth) {
			text_add_char(text, character);
		}
	}
}

static bool fits(struct slice text, size_t cells)
{
	return first_cells(text, cells).length == text.length;
}

void add_label(struct text *text, struct slice name, size_t cells)
{
	if (fits(name, cells)) {
		text_add(text, name.at, name.length);
		return;
	}
	if (cells < MIN_LABEL_CELLS)
		return;

	AUTO_TEXT struct text shorter = {};

	add_without_templates(&shorter, name);
	name = slice_of(text_string(&shorter));
	for (const char *scope;
	     !fits(name, cells) && (scope = slice_find(name, "::")) && scope + 2 < slice_end(name);)
		name = slice_between(scope + 2, slice_end(name));

	struct slice kept = fits(name, cells) ? name : first_cells(name, cells - 1);

	text_add(text, kept.at, kept.length);
	if (kept.length < name.length)
		text_add_string(text, ELLIPSIS);
}

void add_folded_label(struct text *text, struct slice first, struct slice last, size_t folded,
		      size_t cells)
{
	AUTO_FREE char *whole =
		format_string("%.*s " ELLIPSIS " %.*s (%zu frames)", (int)first.length, first.at,
			      (int)last.length, last.at, folded + 1);
	AUTO_FREE char *count = format_string(" +%zu", folded);

	if (last.length && fits(slice_of(whole), cells)) {
		text_add_string(text, whole);
	} else if (cells < MIN_COUNTED_CELLS + strlen(count)) {
		add_label(text, first, cells);
	} else {
		add_label(text, first, cells - strlen(count));
		text_add_string(text, count);
	}
}
