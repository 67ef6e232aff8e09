/* The report: templates/report.html with its slots filled. */
#include <math.h>

#include "render/flamegraph/templates.h"
#include "render/report/html_parts.h"
#include "render/report/tables.h"
#include "render/wording/causes.h"

enum {
	MAX_FINDINGS = 8,
	MAX_THREADS = 30,
	MAX_FUNCTIONS = 200,
	MAX_IDLE = 10,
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
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	add_headline(&report->line, analysis);
	html_flush(report, "<p class=\"headline\">", "</p>\n");
	text_add_string(&report->line, analysis->verdict ? analysis->verdict->text : "");
	html_flush(report,
		   analysis->verdict && analysis->verdict->exceeded ? "<p class=\"warning\">"
								    : "<p>",
		   "</p>\n");
}

/* Where the script takes the graph: the path to the finding's function, or else a search. */
static void write_target(struct report *report, const struct finding *finding)
{
	const struct profile *profile = report->analysis->waits->profile;
	AUTO_JSON json_t *names = json_array();
	AUTO_FREE struct path path = {};
	AUTO_TEXT struct text json = {};

	if (finding->kind == KIND_WOKEN) {
		text_add_string(report->out, " data-search=\"^\\[woken,\"");
		return;
	}
	tree_get_path(&profile->tree, finding->node, &path);
	list_for_each(name, &path)
		json_array_append_new(names, json_string(profile_true_name(profile, *name)));
	text_add_json(&json, names);
	text_add_string(report->out, " data-path=\"");
	html_escape(report->out, json.at, false);
	text_add_char(report->out, '"');
}

static size_t shown_findings(const struct report *report)
{
	return MIN(report->analysis->findings.stalls.count, MAX_FINDINGS);
}

static void write_findings(struct report *report)
{
	const struct analysis *analysis = report->analysis;

	if (!shown_findings(report))
		return;
	text_add_string(report->out, "<ol class=\"findings\">\n");
	for (size_t i = 0; i < shown_findings(report); i++) {
		const struct finding *finding = &analysis->findings.stalls.at[i];
		const char *advice = finding_advice(analysis, finding);

		text_printf(report->out, "<li style=\"border-color:%s\"",
			    format_color(color_of_finding(analysis, finding)).text);
		write_target(report, finding);
		text_add_char(report->out, '>');
		add_finding_sentence(&report->line, analysis, finding);
		html_flush(report, "<p class=\"sentence\">", "</p>\n");
		add_finding_figures(&report->line, analysis, finding);
		html_flush(report, "<p class=\"aside\">", "</p>\n");
		add_cause_figures(&report->line, analysis, finding);
		html_flush(report, "<p class=\"aside\">", "</p>\n");
		add_slowdown_warning(&report->line, analysis, finding);
		html_flush(report, "<p class=\"warning\">", "</p>\n");
		text_add_string(&report->line, advice ?: "");
		html_flush(report, "<p><b>Try:</b> ", "</p>\n");
		text_add_string(report->out, "</li>\n");
	}
	text_add_string(report->out, "</ol>\n");
}

static void write_graph(struct report *report)
{
	svg_write_inline(&report->page->scene, report->page->caption.title, true, report->out);
}

static void write_totals(struct report *report)
{
	html_titled_table(report, table_of_reasons(report->analysis), "");
	html_titled_table(report, table_of_threads(report->analysis, MAX_THREADS), "");
	html_titled_table(report, table_of_labels(report->analysis, MAX_THREADS), "");
}

static void write_functions(struct report *report)
{
	html_titled_table(report, table_of_running(report->analysis, MAX_THREADS), "");
	html_titled_table(
		report, table_of_functions(report->analysis, MAX_FUNCTIONS),
		"Self counts the stacks in which it is the innermost function. Open a name for its callers and callees.");
	html_titled_table(report, table_of_idle(report->analysis, MAX_IDLE),
			  analysis_has_idle_guess(report->analysis) ? IDLE_GUESS_NOTE : "");
}

static void write_histograms(struct report *report)
{
	const struct analysis *analysis = report->analysis;
	const char *opening = "<section><h2>How long each wait took</h2><div class=\"columns\">\n";

	for (size_t i = 0; i < shown_findings(report) * SIDE_COUNT; i++) {
		const struct finding *finding = &analysis->findings.stalls.at[i / SIDE_COUNT];
		enum side_index side = i % SIDE_COUNT ? AFTER : BEFORE;

		if (!finding_is_counted(&finding->sides[side]) ||
		    !finding->sides[side].stats.histogram.count)
			continue;
		text_add_string(report->out, opening);
		opening = "";
		text_printf(&report->line, "%zu. %s%s ", i / SIDE_COUNT + 1,
			    !analysis_is_comparison(analysis) ? ""
			    : side == BEFORE		      ? "Before: "
							      : "After: ",
			    reason_name(finding->reason));
		if (!reason_is_cpu_wait(finding->reason))
			add_call_site(&report->line, analysis, finding);
		html_flush(report, "<figure><figcaption>", "</figcaption>");
		html_histogram(report, &finding->sides[side].stats,
			       color_of_reason(finding->reason, false));
		text_add_string(report->out, "</figure>\n");
	}
	if (!*opening)
		text_add_string(report->out, "</div></section>\n");
}

static void write_caveats(struct report *report)
{
	CLEANUP(lines_free) struct lines caveats = {};

	list_caveats(&caveats, report->analysis, false);
	list_add(
		&caveats,
		copy_string(
			"Made by offcpu-flame " PROGRAM_VERSION
			". This page carries its profile, so render and diff take it as an input."));
	list_for_each(caveat, &caveats) {
		text_add_string(&report->line, *caveat);
		html_flush(report, "<li>", "</li>\n");
	}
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
	{ "title", write_title },	    { "style", write_style },
	{ "header", write_header },	    { "findings", write_findings },
	{ "graph", write_graph },	    { "totals", write_totals },
	{ "histograms", write_histograms }, { "functions", write_functions },
	{ "metrics", html_write_metrics },  { "timeline", html_write_timeline },
	{ "caveats", write_caveats },	    { "scripts", write_scripts },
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
	text_free(&report.line);
}

bool render_html(const struct analysis *analysis, struct text *out, struct error *error)
{
	return page_write_within_budget(analysis, true, write_report, out, error);
}
