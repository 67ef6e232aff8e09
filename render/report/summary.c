/* The findings as Markdown and as plain text: one outline in two styles. */
#include "render/flamegraph/label.h"
#include "render/report/history_table.h"
#include "render/report/judgement_tables.h"
#include "render/report/latency_strip.h"
#include "render/report/markdown.h"
#include "render/report/reference_tables.h"
#include "render/report/request_tables.h"
#include "render/report/section_tables.h"
#include "render/report/tables.h"
#include "render/wording/causes.h"
#include "render/wording/caveats.h"
#include "render/wording/change.h"
#include "render/wording/history.h"
#include "render/wording/requests.h"
#include "render/wording/verdict.h"

enum {
	MAX_FINDINGS = 10,
	MAX_CLOSING_FINDINGS = 3,
	MAX_ROWS = 10,
	MAX_SECTION_ROWS = 5,
	MAX_INTERVAL_ROWS = 100,
	MAX_INTERVAL_BYTES = 15000, /* in Markdown */
	/* Leaves room for one more section, the reference and the caveats in a comment of 60,000
	 * characters. */
	MAX_BYTES_BEFORE_SECTION = 30000,
	MAX_TITLE_CELLS = 300,
	TEXT_COLUMNS = 100,
};

struct writer {
	struct text *out;
	bool markdown;
	struct text line; /* marked text, on its way out */
};

static void writer_free(struct writer *writer)
{
	text_free(&writer->line);
}

static void add_wrapped(struct text *out, const char *marked, size_t indent)
{
	AUTO_TEXT struct text plain = {};

	add_unmarked(&plain, marked);
	for (struct slice rest = slice_of(text_string(&plain)); rest.length;) {
		struct slice line = take_wrapped_line(&rest, TEXT_COLUMNS - indent);

		text_add(out, line.at, line.length);
		if (rest.length)
			text_printf(out, "\n%*s", (int)indent, "");
	}
}

/* Writes the pending line, if there is one, between two pieces of layout. */
static void flush(struct writer *writer, const char *before, const char *after)
{
	if (!writer->line.length)
		return;
	text_add_string(writer->out, before);
	if (writer->markdown)
		add_markdown(writer->out, writer->line.at, false);
	else
		add_wrapped(writer->out, writer->line.at, strlen(before));
	text_add_string(writer->out, after);
	text_cut(&writer->line, 0);
}

static void write_heading(struct writer *writer, const char *title)
{
	text_printf(writer->out, writer->markdown ? "\n### %s\n\n" : "\n%s\n", title);
}

static void write_sentences(struct writer *writer, const struct analysis *analysis)
{
	for (size_t i = 0; i < MIN(analysis->findings.stalls.count, MAX_FINDINGS); i++) {
		AUTO_FREE char *bullet =
			format_string(writer->markdown ? "%zu. **" : "%2zu. ", i + 1);

		add_finding_sentence(&writer->line, analysis, &analysis->findings.stalls.at[i]);
		flush(writer, bullet, writer->markdown ? "**\n" : "\n");
	}
}

static void write_advice(struct writer *writer, const struct analysis *analysis, size_t place)
{
	const struct finding *finding = &analysis->findings.stalls.at[place];
	const char *indent = writer->markdown ? "    - " : "    ";
	AUTO_FREE char *bullet = format_string(writer->markdown ? "%zu. " : "%2zu. ", place + 1);

	text_add_string(&writer->line, advice_not_yet_given(analysis, place));

	bool has_advice = writer->line.length;

	flush(writer, bullet, "\n");
	add_finding_figures(&writer->line, analysis, finding);
	flush(writer, has_advice ? indent : bullet, "\n");
	add_cause_figures(&writer->line, analysis, finding);
	flush(writer, indent, "\n");
	add_slowdown_warning(&writer->line, analysis, finding);
	flush(writer, indent, "\n");
}

static void write_markdown_table(struct text *out, const struct table *table)
{
	list_for_each(column, &table->columns) {
		text_add_string(out, "| ");
		add_markdown(out, *column, true);
		text_add_char(out, ' ');
	}
	text_add_string(out, "|\n|---");
	for (size_t i = 1; i < table->columns.count; i++)
		text_add_string(out, table->ends_in_words && i + 1 == table->columns.count
					     ? "|---"
					     : "|--:");
	text_add_string(out, "|\n");
	list_for_each(row, &table->rows) {
		list_for_each(cell, &row->cells) {
			text_add_string(out, "| ");
			add_markdown(out, cell->text, true);
			text_add_char(out, ' ');
		}
		text_add_string(out, "|\n");
	}
}

static void add_right_aligned(struct text *out, const char *text, size_t cells)
{
	text_printf(out, "  %*s%s", (int)(cells - cell_count(slice_of(text))), "", text);
}

/* Figures come first and the name last, so that a long name moves nothing. */
static void write_text_table(struct text *out, const struct table *table)
{
	AUTO_FREE size_t *widths = allocate(table->columns.count, sizeof(*widths));

	for (size_t i = 1; i < table->columns.count; i++) {
		widths[i] = strlen(table->columns.at[i]);
		list_for_each(row, &table->rows)
			widths[i] = MAX(widths[i], cell_count(slice_of(row->cells.at[i].text)));
		add_right_aligned(out, table->columns.at[i], widths[i]);
	}
	text_printf(out, "  %s\n", table->columns.at[0]);
	list_for_each(row, &table->rows) {
		for (size_t i = 1; i < table->columns.count; i++)
			add_right_aligned(out, row->cells.at[i].text, widths[i]);
		text_add_string(out, "  ");
		add_unmarked(out, row->cells.at[0].text);
		text_add_char(out, '\n');
	}
}

static size_t unmarked_cells(const char *marked)
{
	AUTO_TEXT struct text plain = {};

	add_unmarked(&plain, marked);
	return cell_count(slice_of(text_string(&plain)));
}

static void write_line_in_order(struct text *out, const char *const *cells, const size_t *widths,
				size_t count)
{
	text_add_string(out, "  ");
	add_unmarked(out, cells[0]);
	text_printf(out, "%*s", (int)(widths[0] - unmarked_cells(cells[0])), "");
	for (size_t i = 1; i + 1 < count; i++)
		add_right_aligned(out, cells[i], widths[i]);
	text_add_string(out, *cells[count - 1] ? "  " : "");
	add_unmarked(out, cells[count - 1]);
	text_add_char(out, '\n');
}

/* For a table that ends in words, whose columns can stay in their order. */
static void write_text_table_in_order(struct text *out, const struct table *table)
{
	size_t count = table->columns.count;
	AUTO_FREE size_t *widths = allocate(count, sizeof(*widths));
	AUTO_FREE const char **cells = allocate(count, sizeof(*cells));

	for (size_t i = 0; i < count; i++) {
		widths[i] = strlen(table->columns.at[i]);
		list_for_each(row, &table->rows)
			widths[i] = MAX(widths[i], unmarked_cells(row->cells.at[i].text));
	}
	write_line_in_order(out, table->columns.at, widths, count);
	list_for_each(row, &table->rows) {
		for (size_t i = 0; i < count; i++)
			cells[i] = row->cells.at[i].text;
		write_line_in_order(out, cells, widths, count);
	}
}

static void write_titled(struct writer *writer, const struct table *table)
{
	if (!table->rows.count)
		return;
	write_heading(writer, table->title);
	(writer->markdown ? write_markdown_table : write_text_table)(writer->out, table);
}

static void write_table(struct writer *writer, struct table table)
{
	write_titled(writer, &table);
	table_free(&table);
}

static void write_section(struct writer *writer, const struct section *section,
			  const struct analysis *analysis)
{
	CLEANUP(lines_free) struct lines sentences = {};

	write_heading(writer, section->title);
	section_list_sentences(&sentences, section, analysis);
	list_for_each(sentence, &sentences) {
		text_add_string(&writer->line, *sentence);
		flush(writer, writer->markdown ? "- " : "  ", "\n");
	}
	for (enum breakdown breakdown = 0; breakdown < BREAKDOWN_COUNT; breakdown++) {
		AUTO_TABLE struct table table =
			table_of_section(section, breakdown, MAX_SECTION_ROWS);
		if (!table.rows.count)
			continue;
		text_add_char(writer->out, '\n');
		(writer->markdown ? write_markdown_table : write_text_table)(writer->out, &table);
	}
}

static void write_sections(struct writer *writer, const struct analysis *analysis)
{
	AUTO_FREE struct sections sections = {};
	size_t written = 0;

	sections_gather(&sections, analysis);
	while (written < sections.count &&
	       (!writer->markdown || writer->out->length < MAX_BYTES_BEFORE_SECTION))
		write_section(writer, &sections.at[written++], analysis);
	if (written < sections.count)
		text_printf(writer->out, "\nThe HTML report has %s more.\n",
			    format_counted(sections.count - written, "section").text);
}

static void write_opening(struct writer *writer, const struct analysis *analysis)
{
	const char *subtitle = analysis->options->subtitle;
	CLEANUP(lines_free) struct lines outliers = {};

	add_verdict(&writer->line, analysis);
	flush(writer, writer->markdown ? "**" : "", writer->markdown ? "**\n\n" : "\n\n");
	add_report_title(&writer->line, analysis);
	text_cut(&writer->line,
		 first_cells(slice_of(text_string(&writer->line)), MAX_TITLE_CELLS).length);
	flush(writer, writer->markdown ? "## " : "", "\n");
	if (subtitle)
		text_add_printable(&writer->line, subtitle,
				   first_cells(slice_of(subtitle), MAX_TITLE_CELLS).length);
	flush(writer, writer->markdown ? "\n" : "", "\n");
	add_facts_line(&writer->line, analysis);
	flush(writer, writer->markdown ? "\n" : "", "\n");
	text_add_char(writer->out, '\n');
	add_headline(&writer->line, analysis);
	flush(writer, "", "\n");
	list_outliers(&outliers, analysis);
	list_for_each(sentence, &outliers) {
		text_add_char(writer->out, '\n');
		text_add_string(&writer->line, *sentence);
		flush(writer, writer->markdown ? "> " : "", "\n");
	}
	if (analysis->findings.stalls.count)
		text_add_char(writer->out, '\n');
}

static void write_list(struct writer *writer, const char *title, const struct lines *items)
{
	if (items->count)
		write_heading(writer, title);
	list_for_each(item, items) {
		text_add_string(&writer->line, *item);
		flush(writer, writer->markdown ? "- " : "  ", "\n");
	}
}

static void write_latency_strip(struct writer *writer, const struct analysis *analysis,
				enum side_index side)
{
	struct latency_strip strip = latency_strip_of(analysis, side);

	if (!strip.series)
		return;
	if (analysis_is_comparison(analysis))
		text_add_string(&writer->line, side == BEFORE ? "Before: " : "After: ");
	add_latency_blocks(&writer->line, &strip);
	text_add_string(&writer->line, ". ");
	add_latency_range(&writer->line, &strip);
	flush(writer, writer->markdown ? "- " : "  ", "\n");
}

static void write_requests(struct writer *writer, const struct analysis *analysis)
{
	if (requests_exist(&analysis->findings.requests) ||
	    latency_strip_of(analysis, BEFORE).series || latency_strip_of(analysis, AFTER).series)
		write_heading(writer, "Requests");
	add_requests_summary(&writer->line, analysis);
	add_slowest_requests(&writer->line, analysis);
	flush(writer, writer->markdown ? "- " : "  ", "\n");
	for (int side = analysis_is_comparison(analysis); side >= AFTER; side--)
		write_latency_strip(writer, analysis, side);
	write_table(writer, table_of_links(analysis));
	write_table(writer, table_of_handlers(analysis, MAX_ROWS));
	write_table(writer, table_of_single_requests(analysis, MAX_ROWS / 2));
}

/* Long names make long rows, so Markdown may have to sum more intervals in each. */
static void write_intervals(struct writer *writer, const struct analysis *analysis)
{
	size_t start = writer->out->length;

	for (size_t limit = MAX_INTERVAL_ROWS; analysis->history && limit; limit /= 2) {
		AUTO_TABLE struct table table = table_of_intervals(analysis, limit);

		text_cut(writer->out, start);
		write_heading(writer, table.title);
		text_add_string(&writer->line, table.aside);
		flush(writer, writer->markdown ? "" : "  ", writer->markdown ? "\n\n" : "\n");
		(writer->markdown ? write_markdown_table : write_text_table_in_order)(writer->out,
										      &table);
		if (!writer->markdown || writer->out->length - start <= MAX_INTERVAL_BYTES)
			return;
	}
}

static void write_reference(struct writer *writer, const struct analysis *analysis)
{
	CLEANUP(tables_free) struct tables tables;

	list_reference_tables(&tables, analysis, (struct table_limits){ MAX_ROWS, MAX_ROWS });
	if (writer->markdown && tables.count)
		text_add_string(writer->out, "\n<details><summary>Reference</summary>\n");
	list_for_each(table, &tables)
		write_titled(writer, table);
	if (writer->markdown && tables.count)
		text_add_string(writer->out, "\n</details>\n");
}

static void write_summary(const struct analysis *analysis, bool markdown, struct text *out)
{
	CLEANUP(writer_free) struct writer writer = { out, markdown };
	CLEANUP(lines_free) struct lines caveats = {};
	CLEANUP(lines_free) struct lines explanations = {};
	CLEANUP(lines_free) struct lines notes = {};
	size_t findings = MIN(analysis->findings.stalls.count, MAX_FINDINGS);

	write_opening(&writer, analysis);
	write_sentences(&writer, analysis);
	list_large_new_waits(&notes, analysis);
	list_change_notes(&notes, analysis);
	write_list(&writer, "Also", &notes);
	write_table(&writer, table_of_request_time(analysis));
	if (findings)
		write_heading(&writer, title_of_advice(analysis));
	for (size_t i = 0; i < findings; i++)
		write_advice(&writer, analysis, i);
	write_intervals(&writer, analysis);
	write_requests(&writer, analysis);
	if (analysis->options->explains)
		list_explanations(&explanations, analysis, MAX_FINDINGS);
	write_list(&writer, "What decided each wait", &explanations);
	write_sections(&writer, analysis);
	write_reference(&writer, analysis);
	list_caveats(&caveats, analysis);
	if (analysis_has_idle_guess(analysis))
		list_add(&caveats, copy_string(IDLE_GUESS_NOTE));
	write_list(&writer, "How far to trust it", &caveats);
}

bool render_markdown(const struct analysis *analysis, struct text *out, struct error *error)
{
	write_summary(analysis, true, out);
	return true;
}

bool render_text(const struct analysis *analysis, struct text *out, struct error *error)
{
	write_summary(analysis, false, out);
	return true;
}

void render_closing_summary(const struct analysis *analysis, struct text *out)
{
	CLEANUP(writer_free) struct writer writer = { out };
	CLEANUP(lines_free) struct lines caveats = {};
	const struct finding_list *stalls = &analysis->findings.stalls;

	add_headline(&writer.line, analysis);
	flush(&writer, "", "\n");
	for (size_t i = 0; i < MIN(stalls->count, MAX_CLOSING_FINDINGS); i++) {
		add_finding_sentence(&writer.line, analysis, &stalls->at[i]);
		flush(&writer, "  - ", "\n");
	}
	AUTO_FREE struct sections sections = {};
	sections_gather(&sections, analysis);
	list_for_each(section, &sections)
		section_list_sentences(&caveats, section, analysis);
	list_closing_caveats(&caveats, analysis);
	list_for_each(caveat, &caveats) {
		text_add_string(&writer.line, *caveat);
		flush(&writer, "", "\n");
	}
}
