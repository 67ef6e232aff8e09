#include "render/report/html_parts.h"

#include <math.h>

#include "render/wording/wording.h"

enum {
	OCTAVES = 64,
	FIRST_OCTAVE = 9, /* its row holds all that is under 1,024 ns */
};

void html_escape(struct text *out, const char *marked, bool with_tags)
{
	for (const char *at = marked; *at; at++) {
		if (*at == *NAME_OPEN || *at == *NAME_CLOSE)
			text_add_string(out, !with_tags		 ? ""
					     : *at == *NAME_OPEN ? "<code>"
								 : "</code>");
		else if (strchr("<>&\"'", *at))
			text_printf(out, "&#%d;", *at);
		else
			text_add_char(out, *at);
	}
}

void html_flush(struct report *report, const char *before, const char *after)
{
	if (!report->line.length)
		return;
	text_add_string(report->out, before);
	html_escape(report->out, report->line.at, true);
	text_add_string(report->out, after);
	text_cut(&report->line, 0);
}

void html_begin_section(struct report *report, const char *id, const char *title)
{
	AUTO_FREE char *numbered = format_string("section-%u", ++report->sections);
	AUTO_TEXT struct text escaped = {};

	html_escape(&escaped, title, false);
	text_printf(report->out, "<section id=\"%s\" aria-label=\"%s\"><h2>%s</h2>\n",
		    id ?: numbered, escaped.at, escaped.at);
	text_printf(&report->contents, "<a href=\"#%s\">%s</a>\n", id ?: numbered, escaped.at);
}

void html_swatch(struct text *out, uint32_t color, bool hatched)
{
	text_printf(out, "<span class=\"swatch%s\" style=\"background-color:%s\"></span>",
		    hatched ? " hatched" : "", format_color(color).text);
}

static void write_row(struct report *report, const struct table_row *row, bool ends_in_words)
{
	struct text *out = report->out;

	text_add_string(out, row->stands_out ? "<tr class=\"stands-out\">" : "<tr>");
	text_add_string(out,
			row->more ? "<th scope=\"row\"><details><summary>" : "<th scope=\"row\">");
	if (row->color >= 0)
		html_swatch(out, row->color, false);
	html_escape(out, row->cells.at[0].text, true);
	if (row->more) {
		text_add_string(&report->line, row->more);
		html_flush(report, "</summary><p class=\"aside\">", "</p></details>");
	}
	text_add_string(out, "</th>");
	for (size_t i = 1; i < row->cells.count; i++) {
		if (ends_in_words && i + 1 == row->cells.count)
			text_add_string(out, "<td>");
		else
			text_printf(out, "<td data-value=\"%.9g\">", row->cells.at[i].value);
		html_escape(out, row->cells.at[i].text, true);
		text_add_string(out, "</td>");
	}
	text_add_string(out, "</tr>\n");
}

void html_table(struct report *report, const struct table *table)
{
	struct text *out = report->out;

	text_add_string(out, "<div class=\"table\" role=\"group\" tabindex=\"0\" aria-label=\"");
	html_escape(out, table->title, false);
	text_add_string(out, "\"><table><thead><tr>");
	list_for_each(column, &table->columns) {
		text_add_string(&report->line, *column);
		html_flush(report, "<th scope=\"col\">", "</th>");
	}
	text_add_string(out, "</tr></thead><tbody>\n");
	list_for_each(row, &table->rows)
		write_row(report, row, table->ends_in_words);
	text_add_string(out, "</tbody></table></div>\n");
}

void html_begin_reference(struct report *report, const char *id, const char *title)
{
	text_add_string(report->out, "<details class=\"reference\"");
	if (id)
		text_printf(report->out, " id=\"%s\"", id);
	text_add_string(&report->line, title);
	html_flush(report, "><summary>", "</summary>\n");
}

void html_histogram(struct report *report, const struct wait_stats *after,
		    const struct wait_stats *before, uint32_t color)
{
	const struct wait_stats *sides[SIDE_COUNT] = { [AFTER] = after, [BEFORE] = before };
	uint64_t counts[SIDE_COUNT][OCTAVES] = {}, most = 1;
	int first = OCTAVES, last = 0, first_side = before ? BEFORE : AFTER;
	struct text *out = report->out;

	/* The recorded bins divide powers of two of a nanosecond, so only such rows fit them. */
	for (int side = first_side; side >= AFTER; side--) {
		list_for_each(bin, &sides[side]->histogram) {
			int octave = MAX(63 - __builtin_clzll(bin->mean_ns | 1), FIRST_OCTAVE);

			counts[side][octave] = add_saturated(counts[side][octave], bin->count);
			most = MAX(most, counts[side][octave]);
			first = MIN(first, octave);
			last = MAX(last, octave);
		}
	}
	text_add_string(out, "<table class=\"histogram\">");
	if (before)
		text_add_string(
			out,
			"<thead><tr><th scope=\"col\">Length</th><th scope=\"col\" colspan=\"2\">Before</th><th scope=\"col\" colspan=\"2\">After</th></tr></thead>");
	text_add_string(out, "<tbody>\n");
	for (int octave = first; octave <= last; octave++) {
		text_printf(out, "<tr><th scope=\"row\">under %s</th>",
			    format_time(ldexp(2, octave)).text);
		for (int side = first_side; side >= AFTER; side--)
			text_printf(
				out,
				"<td>%s%s</td><td class=\"bar\"><span style=\"width:%.1f%%;background:%s\"></span></td>",
				sides[side]->estimated && counts[side][octave] ? "≈" : "",
				format_count(counts[side][octave]).text,
				100.0 * (double)counts[side][octave] / (double)most,
				format_color(color).text);
		text_add_string(out, "</tr>\n");
	}
	text_add_string(out, "</tbody></table>");
}
