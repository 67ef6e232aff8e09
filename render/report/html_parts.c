#include "render/report/html_parts.h"

#include <math.h>

#include "render/wording/wording.h"

enum {
	OCTAVES = 64,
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

static void write_swatch(struct text *out, uint32_t color)
{
	text_printf(out, "<span class=\"swatch\" style=\"background:%s\"></span>",
		    format_color(color).text);
}

static void write_row(struct report *report, const struct table_row *row)
{
	struct text *out = report->out;

	text_add_string(out, row->more ? "<tr><th scope=\"row\"><details><summary>"
				       : "<tr><th scope=\"row\">");
	if (row->color >= 0)
		write_swatch(out, row->color);
	html_escape(out, row->cells.at[0].text, true);
	if (row->more) {
		text_add_string(&report->line, row->more);
		html_flush(report, "</summary><p class=\"aside\">", "</p></details>");
	}
	text_add_string(out, "</th>");
	for (size_t i = 1; i < row->cells.count; i++) {
		text_printf(out, "<td data-value=\"%.9g\">", row->cells.at[i].value);
		html_escape(out, row->cells.at[i].text, true);
		text_add_string(out, "</td>");
	}
	text_add_string(out, "</tr>\n");
}

void html_table(struct report *report, const struct table *table)
{
	struct text *out = report->out;

	text_add_string(out, "<div class=\"sheet\" role=\"group\" tabindex=\"0\" aria-label=\"");
	html_escape(out, table->title, false);
	text_add_string(out, "\"><table><thead><tr>");
	list_for_each(column, &table->columns) {
		text_add_string(&report->line, *column);
		html_flush(report, "<th scope=\"col\">", "</th>");
	}
	text_add_string(out, "</tr></thead><tbody>\n");
	list_for_each(row, &table->rows)
		write_row(report, row);
	text_add_string(out, "</tbody></table></div>\n");
}

void html_titled_table(struct report *report, struct table owned, const char *aside)
{
	AUTO_TABLE struct table table = owned;

	if (!table.rows.count)
		return;
	text_printf(report->out, "<section aria-label=\"%s\"><h2>%s</h2>\n", table.title,
		    table.title);
	text_add_string(&report->line, aside);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	html_table(report, &table);
	text_add_string(report->out, "</section>\n");
}

void html_histogram(struct report *report, const struct wait_stats *stats, uint32_t color)
{
	uint64_t counts[OCTAVES] = {}, most = 0;
	int first = OCTAVES, last = 0;

	/* Octaves of a microsecond, so that the bounds are round. */
	list_for_each(bin, &stats->histogram) {
		int octave = 63 - __builtin_clzll(bin->mean_ns / NS_PER_US * 2 + 1);

		counts[octave] = add_saturated(counts[octave], bin->count);
		most = MAX(most, counts[octave]);
		first = MIN(first, octave);
		last = MAX(last, octave);
	}
	text_add_string(report->out, "<table class=\"histogram\"><tbody>\n");
	for (int octave = first; octave <= last; octave++)
		text_printf(
			report->out,
			"<tr><th scope=\"row\">under %s</th><td>%s%s</td><td><span style=\"width:%.1f%%;background:%s\"></span></td></tr>\n",
			format_time(ldexp(NS_PER_US, octave)).text,
			stats->estimated && counts[octave] ? "≈" : "",
			format_count(counts[octave]).text,
			100.0 * (double)counts[octave] / (double)most, format_color(color).text);
	text_add_string(report->out, "</tbody></table>");
}
