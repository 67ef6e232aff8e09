/* The report's findings in full, and how long their waits took. */
#include "render/report/html_parts.h"
#include "render/wording/causes.h"

static size_t shown_findings(const struct report *report)
{
	return MIN(report->analysis->findings.stalls.count, MAX_MARKS);
}

/* The header has the sentences of the first. */
static bool is_in_header(const struct report *report, size_t number)
{
	list_for_each(answer, &report->page->caption.answers)
		if (answer->place == number)
			return true;
	return false;
}

static void write_finding(struct report *report, const struct finding *finding, size_t number)
{
	const struct analysis *analysis = report->analysis;

	text_printf(
		report->out,
		"<li id=\"finding-%zu\" data-finding=\"%zu\" style=\"border-color:%s\"><span class=\"number\">%zu</span>",
		number, number, format_color(color_of_finding(analysis, finding)).text, number);
	if (!is_in_header(report, number))
		add_finding_sentence(&report->line, analysis, finding);
	html_flush(report, "<p class=\"sentence\">", "</p>\n");
	text_add_string(&report->line, advice_not_yet_given(analysis, number - 1));
	html_flush(report, "<p class=\"advice\">", "</p>\n");
	add_slowdown_warning(&report->line, analysis, finding);
	html_flush(report, "<p class=\"warning\">", "</p>\n");
	add_finding_figures(&report->line, analysis, finding);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	add_cause_figures(&report->line, analysis, finding);
	if (findings_have_answer(analysis->waits)) {
		text_add_string(&report->line, report->line.length ? " " : "");
		add_grounds(&report->line, finding);
	}
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	text_add_string(report->out, "</li>\n");
}

void html_write_findings(struct report *report)
{
	if (!shown_findings(report))
		return;
	html_begin_section(report, "findings", title_of_advice(report->analysis));
	text_add_string(report->out, "<ol class=\"findings\">\n");
	for (size_t i = 0; i < shown_findings(report); i++)
		write_finding(report, &report->analysis->findings.stalls.at[i], i + 1);
	text_add_string(report->out, "</ol></section>\n");
}

/* Lengths that cover only part of a finding's time would mislead. */
static bool has_lengths(const struct finding *finding)
{
	bool any = false;

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		if (finding->sides[side].weight && !finding_is_counted(&finding->sides[side]))
			return false;
		any |= finding->sides[side].stats.histogram.count > 0;
	}
	return any;
}

void html_write_histograms(struct report *report)
{
	const struct analysis *analysis = report->analysis;
	const struct findings *findings = &analysis->findings;
	/* Where every change is within the noise, the lengths show the reader why. */
	bool of_minor = analysis_is_comparison(analysis) && !findings->stalls.count;
	const struct finding_list *list = of_minor ? &findings->minor : &findings->stalls;
	size_t written = 0;

	for (size_t i = 0; i < MIN(list->count, MAX_MARKS); i++) {
		const struct finding *finding = &list->at[i];

		if (!has_lengths(finding))
			continue;
		if (!written++) {
			html_begin_reference(report, NULL, "How long each wait took");
			text_add_string(report->out, "<div class=\"columns\">\n");
		}
		if (!of_minor)
			text_printf(&report->line, "%zu. ", i + 1);
		text_printf(&report->line, "%s ", reason_name(finding->reason));
		if (!reason_is_cpu_wait(finding->reason))
			add_call_site(&report->line, analysis, finding);
		html_flush(report, "<figure><figcaption>", "</figcaption>");
		html_histogram(report, &finding->sides[AFTER].stats,
			       analysis_is_comparison(analysis) ? &finding->sides[BEFORE].stats
								: NULL,
			       color_of_reason(finding->reason, false));
		text_add_string(report->out, "</figure>\n");
	}
	if (written)
		text_add_string(report->out, "</div></details>\n");
}
