#include "render/wording/change.h"

#include <math.h>

#include "core/analysis/compare/changes.h"
#include "core/profile/frame.h"
#include "render/wording/causes.h"
#include "render/wording/holders.h"
#include "render/wording/wording.h"

enum {
	MAX_LARGE_NEW_WAITS = 3,
};

/* Of the earlier side: what a reader is taken to care about where no gate gives a limit. */
static const double usual_limit = 0.1;
/* Of the larger total. */
static const double least_noted_share = 0.05;
/* The factor by which the rate, and the number of open requests, differ under another load. */
static const double other_load = 1.25;

static void add_place(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	const struct profile *profile = analysis->waits->profile;

	if (analysis->waits->off_cpu) {
		text_add_string(text, finding->reason == REASON_RUNNING ? "time " : "waiting ");
		add_finding_wait(text, analysis, finding);
		if (!strcmp(profile_true_name(profile, finding->thread), FRAME_THIN))
			text_add_string(text, " in stacks below the cut-off");
	} else if (finding->function || finding->callee) {
		add_call_site(text, analysis, finding);
	} else {
		add_name(text, profile, finding->thread);
	}
}

static const char *change_label(const struct finding *finding)
{
	double growth = finding->change.estimate;

	if (finding->presence != PRESENT_IN_BOTH)
		return finding->presence == PRESENT_NEW ? "New" : "Removed";
	if (!is_beyond_noise(finding->change))
		return finding->change.is_known ? "Within the noise" : "Unchanged";
	return growth > 0 ? "Grew" : "Shrank";
}

void add_change_sentence(struct text *text, const struct analysis *analysis,
			 const struct finding *finding)
{
	const struct scale *scale = &analysis->scale;
	double before = finding->figures[BEFORE], after = finding->figures[AFTER];
	bool leads_with_time = finding->presence != PRESENT_IN_BOTH && analysis->waits->off_cpu &&
			       scale->basis == BASIS_REQUEST && scale->unit.ns > 0;

	text_printf(text, "%s: ", change_label(finding));
	if (leads_with_time)
		text_printf(text, "%s a request ",
			    format_time((before + after) * scale->unit.ns).text);
	add_place(text, analysis, finding);
	if (analysis->waits->off_cpu && after > before)
		add_main_causes(text, analysis, finding);
	if (finding->presence == PRESENT_IN_BOTH)
		text_printf(text, ", from %s to %s (%s)", format_figure(scale, before).text,
			    format_figure(scale, after).text, format_growth(before, after).text);
	else if (!leads_with_time)
		text_printf(text, ", %s %s", before > 0 ? "which was" : "now",
			    format_figure(scale, before + after).text);
	if (after > before)
		add_holders(text, analysis, finding);
	text_add_char(text, '.');
}

void add_change_figures(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	const struct scale *scale = &analysis->scale;

	text_printf(text, "A change of %s",
		    format_difference(scale, 0, finding->change.estimate).text);
	if (finding->change.is_known)
		text_printf(text, " (95%% interval: %s to %s)",
			    format_difference(scale, 0, finding->change.low).text,
			    format_difference(scale, 0, finding->change.high).text);
	text_add_char(text, '.');
}

static double rate_of(const struct account *requests)
{
	return (double)requests->served.lengths.count * NS_PER_S /
	       (double)MAX(requests->duration_ns, 1);
}

static struct phrase format_rate(const struct account *requests)
{
	double rate = rate_of(requests);

	return rate < 10 ? format_decimal((uint64_t)round(rate * 100), 2)
			 : format_count((uint64_t)MIN(round(rate), 0x1p63));
}

static bool has_unanswered(const struct analysis *analysis, enum side_index side)
{
	return analysis->findings.compared.requests[side].served.open ||
	       analysis->findings.compared.requests[side].served.unanswered ||
	       details_sum(analysis_details(analysis, side), work.unserved_clients);
}

static void add_requests_change(struct text *text, const struct analysis *analysis)
{
	const struct account *before = &analysis->findings.compared.requests[BEFORE],
			     *after = &analysis->findings.compared.requests[AFTER];
	bool are_slow = details_sum(analysis_details(analysis, AFTER), filters.slower_than_ns);

	if (requests_flow(before) && requests_flow(after))
		text_printf(text, "%s went from %s to %s, at %s → %s a second. ",
			    are_slow ? "Slow requests" : "Requests",
			    format_time(requests_mean_ns(before)).text,
			    format_time(requests_mean_ns(after)).text, format_rate(before).text,
			    format_rate(after).text);
	else if (requests_flow(before) && has_unanswered(analysis, AFTER))
		text_printf(text, "Requests took %s, and now %s no answer. ",
			    format_time(requests_mean_ns(before)).text,
			    after->served.lengths.count ? "most get" : "get");
	else if (requests_flow(after) && has_unanswered(analysis, BEFORE))
		text_printf(text, "%s got no answer, and now take %s. ",
			    before->served.lengths.count ? "Most requests" : "Requests",
			    format_time(requests_mean_ns(after)).text);
}

static double mean_run_ns(const struct details *details)
{
	return (double)details_sum(details, duration_ns) / (double)count_runs(details);
}

static void add_interval_of_total(struct text *text, const struct analysis *analysis)
{
	const struct compared_total *total = &analysis->findings.compared;
	struct change change = total->change;
	double before = total->figures[BEFORE];
	/* The earlier figure is itself uncertain, which a large percentage of it would hide. */
	bool as_share = fabs(change.estimate) < before / 2;

	if (!change.is_known || change.high <= change.low)
		return;
	text_printf(text, " That is %s the noise (95%% interval: %s to %s).",
		    is_beyond_noise(change) ? "beyond" : "within",
		    (as_share ? format_change(before, MAX(before + change.low, 0))
			      : format_difference(&analysis->scale, 0, change.low))
			    .text,
		    (as_share ? format_change(before, before + change.high)
			      : format_difference(&analysis->scale, 0, change.high))
			    .text);
}

static struct phrase format_total(const struct analysis *analysis, enum side_index side)
{
	const struct scale *scale = &analysis->scale;
	uint64_t weight = analysis->findings.totals.by_panel[side][PANEL_STALLS];
	double figure = analysis->findings.compared.figures[side];

	return analysis->waits->off_cpu ? format_figure(scale, figure)
					: format_scaled(scale, side, weight);
}

void add_change_headline(struct text *text, const struct analysis *analysis)
{
	const struct compared_total *total = &analysis->findings.compared;
	const struct details *before = analysis_details(analysis, BEFORE),
			     *after = analysis_details(analysis, AFTER);

	add_requests_change(text, analysis);
	if (analysis->scale.basis == BASIS_RUN && mean_run_ns(before) > 0 && mean_run_ns(after) > 0)
		text_printf(text, "A run went from %s to %s. ",
			    format_time(mean_run_ns(before)).text,
			    format_time(mean_run_ns(after)).text);
	text_printf(text, "%s went from %s to %s (%s), compared %s.",
		    analysis->waits->off_cpu ? "Stall time" : "The total",
		    format_total(analysis, BEFORE).text, format_total(analysis, AFTER).text,
		    format_growth(total->figures[BEFORE], total->figures[AFTER]).text,
		    basis_words(analysis->scale.basis));
	add_interval_of_total(text, analysis);
}

static const char *why_no_finding(const struct finding *finding)
{
	if (kind_panel(finding->kind) == PANEL_IDLE)
		return finding->kind == KIND_IDLE
			       ? "It counts as idle time; if it is not, give --stall-pattern."
			       : "It may be idle time or a stall, and counts as idle; --stall-pattern settles that.";
	return is_beyond_noise(finding->change)
		       ? "It is small beside the rest."
		       : "Its waits are too few to rule out chance; record for longer.";
}

void list_large_new_waits(struct lines *lines, const struct analysis *analysis)
{
	const struct finding_list *lists[] = { &analysis->findings.minor,
					       &analysis->findings.idle };
	const struct waits *waits = analysis->waits;

	for (size_t i = 0;
	     analysis_is_comparison(analysis) && waits->off_cpu && i < ARRAY_SIZE(lists); i++) {
		size_t listed = 0;

		list_for_each(finding, lists[i]) {
			struct text text = {};

			if (is_runner_noise(finding->reason) || !is_large_and_new(finding, waits) ||
			    listed++ >= MAX_LARGE_NEW_WAITS)
				continue;
			add_name(&text, waits->profile, finding->thread);
			text_printf(&text, " now spends %s ",
				    format_weight(&waits->unit,
						  (uint64_t)MIN(finding->sides[AFTER].tally.weight,
								0x1p63))
					    .text);
			add_place(&text, analysis, finding);
			text_printf(&text, ", where it spent %s before. %s",
				    finding->presence == PRESENT_NEW ? "none" : "little",
				    why_no_finding(finding));
			list_add(lines, text_take(&text));
		}
	}
}

/* In a closed loop a slowdown lowers the rate alone, and in an open one it only adds requests. */
static bool loads_differ(const struct account *before, const struct account *after)
{
	double rate = rate_of(after) / rate_of(before);
	double open = rate * requests_mean_ns(after) / MAX(requests_mean_ns(before), 1);

	return MIN(rate, open) > other_load || MAX(rate, open) < 1 / other_load;
}

static void list_basis_warnings(struct lines *lines, const struct analysis *analysis)
{
	const struct account *before = &analysis->findings.compared.requests[BEFORE],
			     *after = &analysis->findings.compared.requests[AFTER];
	const char *basis = basis_words(analysis->scale.basis);

	if (requests_flow(before) != requests_flow(after))
		list_add(
			lines,
			format_string(
				"Only %s has answered requests to count, so the sides are compared %s.",
				requests_flow(before) ? "BEFORE" : "AFTER", basis));
	else if (requests_flow(before) && before->duration_ns && after->duration_ns &&
		 loads_differ(before, after) &&
		 !details_sum(analysis_details(analysis, AFTER), filters.slower_than_ns))
		list_add(
			lines,
			format_string(
				"The loads may differ: %s → %s requests a second, and %.2g → %.2g open at a time. The sides are compared %s, but waits change with the load too.",
				format_rate(before).text, format_rate(after).text,
				(double)before->served.total_ns / (double)before->duration_ns,
				(double)after->served.total_ns / (double)after->duration_ns,
				basis));
}

static void list_slowdown_warning(struct lines *lines, const struct analysis *analysis,
				  const struct finding *finding)
{
	AUTO_TEXT struct text marked = {};

	if (finding->rank > 0 ||
	    finding->figures[AFTER] >=
		    analysis->findings.compared.figures[AFTER] * least_noted_share)
		add_slowdown_warning(&marked, analysis, finding);
	if (marked.length)
		list_add(lines, take_unmarked(&marked));
}

static void note_figures(struct lines *lines, const struct analysis *analysis, const char *subject,
			 const double figures[SIDE_COUNT], const char *remark)
{
	const double *totals = analysis->findings.compared.figures;

	if (MAX(figures[BEFORE], figures[AFTER]) >
	    MAX(totals[BEFORE], totals[AFTER]) * least_noted_share)
		list_add(lines, format_string("%s went from %s to %s. %s", subject,
					      format_figure(&analysis->scale, figures[BEFORE]).text,
					      format_figure(&analysis->scale, figures[AFTER]).text,
					      remark));
}

static void note_renames(struct lines *lines, const struct waits *waits)
{
	struct text text = {};

	if (!waits->renamed.count)
		return;
	text_printf(&text, "%s %s matched to others whose frames differ, and drawn as those",
		    format_counted(waits->renamed.count, "stack").text,
		    waits->renamed.count == 1 ? "was" : "were");
	if (waits->renamed.example[BEFORE] && waits->renamed.example[AFTER]) {
		text_add_string(&text, ": for one, ");
		add_name(&text, waits->profile, waits->renamed.example[BEFORE]);
		text_add_string(&text, " is now ");
		add_name(&text, waits->profile, waits->renamed.example[AFTER]);
	}
	text_add_char(&text, '.');
	list_add(lines, text_take(&text));
}

void list_change_notes(struct lines *lines, const struct analysis *analysis)
{
	const struct compared_total *total = &analysis->findings.compared;

	if (!analysis_is_comparison(analysis))
		return;

	uint64_t runs =
		analysis->verdict ? 0 : runs_needed(total, total->figures[BEFORE] * usual_limit);

	list_basis_warnings(lines, analysis);
	list_for_each(finding, &analysis->findings.minor)
		list_slowdown_warning(lines, analysis, finding);
	if (runs)
		list_add(
			lines,
			format_string(
				"There is too little data to tell a change of %s from noise: about %s a side would do.",
				format_rough_percent(usual_limit).text,
				format_counted(runs, "run").text));
	note_figures(lines, analysis,
		     "Time in which requests are parked, with no thread waiting for them,",
		     total->parked_figures, "It counts as stall time, but has no stack.");
	note_figures(lines, analysis, "Waiting for a CPU", total->cpu_figures,
		     "It depends on what else ran, and does not count as stall time here.");
	note_figures(lines, analysis, "Waiting in background work", total->background_figures,
		     "No request waits for it, and it does not count as stall time here.");
	note_renames(lines, analysis->waits);
}

void warn_of_comparison(const struct analysis *analysis)
{
	CLEANUP(lines_free) struct lines warnings = {};

	if (!analysis_is_comparison(analysis))
		return;
	list_basis_warnings(&warnings, analysis);
	list_for_each(finding, &analysis->findings.stalls)
		list_slowdown_warning(&warnings, analysis, finding);
	list_for_each(finding, &analysis->findings.minor)
		list_slowdown_warning(&warnings, analysis, finding);
	list_for_each(warning, &warnings)
		note(analysis->listener, NOTE_WARNING, "%s", *warning);
}
