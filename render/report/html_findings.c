/* The report's findings in full, and how long their waits took. */
#include "render/report/html_parts.h"
#include "render/wording/causes.h"
#include "render/wording/holders.h"

static size_t shown_findings(const struct report *report)
{
	return MIN(report->analysis->findings.stalls.count, MAX_MARKS);
}

/* Writes the pending line as one box of a chain. */
static void write_step(struct report *report, const char *label, enum reason reason)
{
	AUTO_FREE char *opening =
		format_string("<li style=\"border-top-color:%s\"><small>%s</small>",
			      format_color(color_of_reason(reason, false)).text, label);

	html_flush(report, opening, "</li>\n");
}

/* The waiter, what it waits for, who holds that, and what the holder does meanwhile. */
static void write_chain(struct report *report, const struct finding *finding)
{
	const struct profile *profile = report->analysis->waits->profile;
	const struct cause *lock = finding_main_cause(report->analysis, finding, CAUSE_LOCK);
	enum reason reason = finding->reason;

	if (!finding->chain.count || analysis_is_comparison(report->analysis))
		return;
	text_add_string(report->out, "<ol class=\"chain\">\n");
	add_name(&report->line, profile, finding->thread);
	text_add_string(&report->line, finding->function ? " in " : "");
	add_call(&report->line, profile, finding->function, 0);
	write_step(report, "Waiter", REASON_MIXED);
	add_awaited(&report->line,
		    (struct awaited_thing){ reason, finding->evidence, finding->words });
	if (lock) {
		text_add_string(&report->line, ", ");
		add_quoted_path(&report->line, lock->name);
	}
	write_step(report, "Waits", reason);
	for (size_t i = 0; i < finding->chain.count; i++) {
		const struct chain_link *link = &finding->chain.links[i];

		add_name(&report->line, profile, link->thread);
		text_printf(&report->line, ", %s of the time",
			    format_rough_percent(MIN(link->share, 1)).text);
		write_step(report,
			   reason == REASON_LOCK || reason == REASON_GIL ? "Holder" : "Woken by",
			   REASON_MIXED);
		reason = link->reason;
		add_holder_activity(&report->line, profile, link);
		write_step(report, "Which meanwhile", reason);
	}
	text_add_string(report->out, "</ol>\n");
}

static void write_finding(struct report *report, const struct finding *finding, size_t number)
{
	const struct analysis *analysis = report->analysis;

	text_printf(report->out,
		    "<li id=\"finding-%zu\" data-finding=\"%zu\" style=\"border-color:%s\">",
		    number, number, format_color(color_of_finding(analysis, finding)).text);
	add_finding_sentence(&report->line, analysis, finding);
	html_flush(report, "<p class=\"sentence\">", "</p>\n");
	write_chain(report, finding);
	add_finding_figures(&report->line, analysis, finding);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	add_cause_figures(&report->line, analysis, finding);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	if (findings_have_answer(analysis->waits))
		add_grounds(&report->line, finding);
	html_flush(report, "<p class=\"aside\">", "</p>\n");
	add_slowdown_warning(&report->line, analysis, finding);
	html_flush(report, "<p class=\"warning\">", "</p>\n");
	text_add_string(&report->line, finding_advice(analysis, finding) ?: "");
	html_flush(report, "<p><b>Try:</b> ", "</p>\n");
	text_add_string(report->out, "</li>\n");
}

void html_write_findings(struct report *report)
{
	if (!shown_findings(report))
		return;
	html_begin_section(report, "findings", "Findings");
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
			html_begin_section(report, NULL, "How long each wait took");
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
		text_add_string(report->out, "</div></section>\n");
}
