/* The report: templates/report.html with its slots filled. */
#include "render/flamegraph/templates.h"
#include "render/report/html_parts.h"
#include "render/report/judgement_tables.h"
#include "render/report/reference_tables.h"
#include "render/wording/verdict.h"

enum {
	MAX_ROWS = 30,
	MIN_SECTIONS_LISTED = 4, /* a shorter report needs no table of contents */
	MAX_FUNCTIONS = 200,
};

static void write_title(struct report *report)
{
	add_report_title(&report->line, report->analysis);
	html_escape(report->out, text_string(&report->line), false);
	text_cut(&report->line, 0);
}

static void write_header(struct report *report)
{
	const struct analysis *analysis = report->analysis;

	text_add_string(report->out, "<h1>");
	write_title(report);
	text_add_string(report->out, "</h1>\n");
	text_add_string(&report->line, report->page->caption.subtitle ?: "");
	html_flush(report, "<p>", "</p>\n");
	text_add_string(&report->line, report->page->caption.facts);
	html_flush(report, "<p class=\"facts aside\"><span>",
		   "</span><span class=\"downloads\"></span></p>\n");
	add_verdict(&report->line, analysis);
	html_flush(report,
		   analysis->verdict && analysis->verdict->status != GATE_PASSED
			   ? "<p class=\"warning\">"
			   : "<p>",
		   "</p>\n");
	add_headline(&report->line, analysis);
	html_flush(report, "<p class=\"headline\">", "</p>\n");
}

static void write_answers(struct report *report)
{
	const struct keyed_lines *answers = &report->page->caption.answers;

	for (size_t i = 0; i < answers->count; i++) {
		const struct keyed_line *answer = &answers->at[i];

		text_printf(report->out, "<p class=\"answer\" data-finding=\"%u\">",
			    answer->number);
		if (answer->number)
			text_printf(report->out, "<a class=\"number\" href=\"#finding-%u\">%u</a>",
				    answer->number, answer->number);
		html_swatch(report->out, answer->color, false);
		text_add_string(&report->line, answer->text);
		html_flush(report, "<span>", "</span></p>\n");
	}
}

static void leave_room_for_contents(struct report *report)
{
	report->contents_at = report->out->length;
}

static void insert_contents(struct report *report)
{
	if (report->sections < MIN_SECTIONS_LISTED)
		return;

	AUTO_FREE char *rest = copy_string(report->out->at + report->contents_at);

	text_cut(report->out, report->contents_at);
	text_printf(report->out, "<nav class=\"contents\" aria-label=\"Contents\">\n%s</nav>",
		    report->contents.at);
	text_add_string(report->out, rest);
}

static void write_graph(struct report *report)
{
	html_begin_section(report, "graph", "Graph");
	svg_write_inline(&report->page->scene, report->page->caption.title, true, report->out);
	text_add_string(report->out, "</section>\n");
}

static void write_folded_table(struct report *report, const struct table *table)
{
	if (!table->rows.count)
		return;
	html_begin_reference(report, NULL, table->title);
	text_add_string(&report->line, table->aside ?: "");
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	html_table(report, table);
	text_add_string(report->out, "</details>\n");
}

static void write_list(struct report *report, const struct lines *lines)
{
	text_add_string(report->out, "<ul>\n");
	list_for_each(line, lines) {
		text_add_string(&report->line, *line);
		html_flush(report, "<li>", "</li>\n");
	}
	text_add_string(report->out, "</ul>");
}

static void write_explanations(struct report *report)
{
	CLEANUP(lines_free) struct lines explanations = {};

	if (report->analysis->options->explains)
		list_explanations(&explanations, report->analysis, MAX_MARKS);
	if (!explanations.count)
		return;
	html_begin_section(report, NULL, "What decided each wait");
	write_list(report, &explanations);
	text_add_string(report->out, "</section>\n");
}

static void list_timeline_cuts(struct lines *caveats, const struct page *page)
{
	if (page->intervals_left_out)
		list_add(
			caveats,
			format_string(
				"To fit --max-size, a range chosen on this page leaves out %s: idle ones first, then the shortest stalls. The timeline's lanes show them all.",
				format_counted(page->intervals_left_out, "wait").text));
	if (page->embedded.timeline_floor_ns)
		list_add(
			caveats,
			format_string(
				"To fit --max-size, the profile that this page carries has no times for waits under %s. Its sums are exact.",
				format_time((double)page->embedded.timeline_floor_ns).text));
}

/* The notes under the graph have some already. */
static void drop_repeats(struct lines *caveats, const struct lines *notes)
{
	size_t kept = 0;

	list_for_each(caveat, caveats) {
		AUTO_TEXT struct text plain = {};
		bool is_repeat = false;

		add_unmarked(&plain, *caveat);
		list_for_each(note, notes)
			is_repeat |= strstr(*note, text_string(&plain)) != NULL;
		if (is_repeat)
			free(*caveat);
		else
			caveats->at[kept++] = *caveat;
	}
	caveats->count = kept;
}

static void write_caveats(struct report *report)
{
	CLEANUP(lines_free) struct lines caveats = {};

	html_begin_reference(report, "trust", "How it was recorded");
	list_caveats(&caveats, report->analysis);
	drop_repeats(&caveats, &report->page->caption.notes);
	list_timeline_cuts(&caveats, report->page);
	list_add(
		&caveats,
		copy_string(
			"Made by offcpu-flame " PROGRAM_VERSION
			". This page carries its profile, so render and diff take it as an input."));
	write_list(report, &caveats);
	text_add_string(report->out, "</details>\n");
}

static void write_reference(struct report *report)
{
	AUTO_TABLE struct table parts = table_of_request_time(report->analysis);
	CLEANUP(tables_free) struct tables tables;

	list_reference_tables(&tables, report->analysis,
			      (struct table_limits){ MAX_ROWS, MAX_FUNCTIONS });
	html_begin_section(report, "reference", "Reference");
	write_folded_table(report, &parts);
	list_for_each(table, &tables)
		write_folded_table(report, table);
	html_write_histograms(report);
	write_caveats(report);
	text_add_string(report->out, "</section>\n");
}

static void write_style(struct report *report)
{
	text_printf(report->out, "<style>\n%s%s</style>", template_graph_style,
		    template_report_style);
}

static void write_scripts(struct report *report)
{
	const char *data = "<script type=\"application/json\" class=\"%s\">%s</script>\n";

	text_printf(report->out, data, EMBED_MARK, report->page->embedded.json.at);
	text_printf(report->out, data, VIEW_MARK, report->page->view.at);
	text_printf(report->out, "<script>\n%s</script>", template_report_script);
}

static const struct {
	const char *name;
	void (*write)(struct report *report);
} slots[] = {
	{ "title", write_title },
	{ "style", write_style },
	{ "header", write_header },
	{ "outliers", html_write_outliers },
	{ "answers", write_answers },
	{ "contents", leave_room_for_contents },
	{ "intervals", html_write_history },
	{ "requests", html_write_requests },
	{ "findings", html_write_findings },
	{ "graph", write_graph },
	{ "metrics", html_write_metrics },
	{ "timeline", html_write_timeline },
	{ "explanations", write_explanations },
	{ "reference", write_reference },
	{ "scripts", write_scripts },
};

static void write_report(const struct analysis *analysis, const struct page *page, struct text *out)
{
	struct report report = { analysis, page, out };
	const char *rest = template_report_page;

	for (const char *slot; (slot = strstr(rest, "{{"));) {
		struct slice name = { slot + 2, strcspn(slot + 2, "}") };

		text_add(out, rest, slot - rest);
		for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
			if (slice_is(name, slots[i].name))
				slots[i].write(&report);
		rest = slice_end(name) + strspn(slice_end(name), "}");
	}
	text_add_string(out, rest);
	insert_contents(&report);
	text_free(&report.line);
	text_free(&report.contents);
}

bool render_html(const struct analysis *analysis, struct text *out, struct error *error)
{
	return page_write_within_budget(analysis, true, write_report, out, error);
}
