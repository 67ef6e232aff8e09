#include "render/wording/change.h"

#include <math.h>

#include "core/analysis/compare/changes.h"
#include "core/analysis/compare/latency.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/frame.h"
#include "render/wording/causes.h"
#include "render/wording/delay.h"
#include "render/wording/holders.h"
#include "render/wording/route.h"
#include "render/wording/verdict.h"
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

void add_compared_service(struct text *text, const struct analysis *analysis, uint32_t service,
			  const char *preposition)
{
	const struct comparison *comparison = &analysis->findings.compared;
	const struct account *named = NULL;
	size_t serving = 0;

	for (size_t i = 0; i < comparison->accounts[AFTER].count; i++) {
		const struct account *after = &comparison->accounts[AFTER].at[i],
				     *before = &comparison->accounts[BEFORE].at[i];

		serving += requests_exist(after) || requests_exist(before);
		if (after->service_id == service)
			named = after->service.program ? after : before;
	}
	if (serving < 2 || !named || !named->service.program)
		return;
	text_add_string(text, preposition);
	add_quoted(text, named->service.program);
}

void add_ratio_interval(struct text *text, struct ratio ratio)
{
	struct phrase low = format_growth(1, ratio.low), high = format_growth(1, ratio.high);

	/* Two factors are easier to compare than a percentage and a factor. */
	if (strchr(low.text, '%') && !strchr(high.text, '%') && ratio.low >= 2)
		snprintf(low.text, sizeof(low.text), "×%.2g", ratio.low);
	text_printf(text, "(95%% interval: %s to %s)", low.text, high.text);
}

static void add_interval(struct text *text, const struct scale *scale, double before,
			 struct change change)
{
	if (before > 0)
		add_ratio_interval(text, (struct ratio){ .low = 1 + change.low / before,
							 .high = 1 + change.high / before });
	else
		text_printf(text, "(95%% interval: %s to %s)",
			    format_figure(scale, change.low).text,
			    format_figure(scale, change.high).text);
}

static void add_place(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	const struct profile *profile = analysis->waits->profile;

	if (finding->is_queue) {
		text_add_string(text, "time in a queue");
	} else if (finding->is_parked) {
		text_add_string(
			text,
			"time for which requests are parked in the program, as behind an async lock or a timer");
	} else if (analysis->waits->off_cpu) {
		text_add_string(text, finding->reason == REASON_RUNNING ? "time " : "waiting ");
		add_finding_wait(text, analysis, finding);
		if (finding->telling_caller && finding->function_share >= limits.least_share &&
		    !finding->upstream && finding->demand != DEMAND_CALLS) {
			text_add_string(text, ", under ");
			add_name(text, profile, finding->telling_caller);
		}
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
	if (finding->moved_from && (!is_beyond_noise(finding->change) || growth == 0))
		return "Moved";
	if (!is_beyond_noise(finding->change) && finding->rank <= 0)
		return finding->change.is_known ? "Within the noise" : "Unchanged";
	return growth > 0 ? "Grew" : "Shrank";
}

static const struct account *account_of(const struct analysis *analysis,
					const struct finding *finding, enum side_index side)
{
	return accounts_find(&analysis->findings.compared.accounts[side], finding->service);
}

static struct phrase format_calls(double calls)
{
	return calls < 10 ? format_decimal((uint64_t)llround(calls * 10), 1)
			  : format_count((uint64_t)MIN(round(calls), 0x1p63));
}

void add_calls_change(struct text *text, double before, double after)
{
	if (MAX(before, after) > 0)
		text_printf(text, " (%s → %s calls)", format_calls(before).text,
			    format_calls(after).text);
}

static void add_calls(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	double were = finding->sides[BEFORE].calls_each, are = finding->sides[AFTER].calls_each;

	if (!calls_differ(were, are))
		return;
	text_printf(text, " A request now makes %s %s to it, where it made %s.",
		    format_calls(are).text, strcmp(format_calls(are).text, "1") ? "calls" : "call",
		    were > 0 ? format_calls(were).text : "none");

	double each = finding->described == AFTER
			      ? calls_for_each(account_of(analysis, finding, AFTER), finding)
			      : 0;

	if (each >= limits.many_calls && each > are * 2)
		text_printf(text, " Those that go there make %s calls each.",
			    format_calls(each).text);
}

static void add_workers(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	const struct account *busy = account_of(analysis, finding, finding->described),
			     *before = account_of(analysis, finding, BEFORE),
			     *after = account_of(analysis, finding, AFTER);

	if (finding->demand == DEMAND_CALLS) {
		text_add_string(
			text,
			" No thread works for the requests meanwhile, as in a queue for a connection. Then they wait ");
		add_finding_wait(text, analysis, finding);
		text_add_char(text, '.');
		return;
	}
	if (finding->described == AFTER && finding->busy_share > 0) {
		text_add_string(text, " Requests queue since ");
		add_busy_workers(text, analysis, busy, finding);
		add_finding_wait(text, analysis, finding);
		text_add_char(text, '.');
	}
	if (has_pool(analysis, before) && has_pool(analysis, after) &&
	    before->service.workers != after->service.workers)
		text_printf(text, " The workers that answered went from %s to %s.",
			    format_count(before->service.workers).text,
			    format_count(after->service.workers).text);
}

static void add_remarks(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	if (finding->moved_from) {
		text_add_string(text, " It was in ");
		add_name(text, analysis->waits->profile, finding->moved_from);
		text_add_string(text, " before.");
	}
	add_calls(text, analysis, finding);
	if (finding->is_queue)
		add_workers(text, analysis, finding);
	else if (fabs(finding->queue_change) >=
			 fabs(finding->change.estimate) * limits.least_share &&
		 finding->queue_change != 0)
		text_printf(text, " The queue behind it %s by %s.",
			    finding->queue_change > 0 ? "grew" : "shrank",
			    format_figure(&analysis->scale, fabs(finding->queue_change)).text);
}

void add_change_sentence(struct text *text, const struct analysis *analysis,
			 const struct finding *finding)
{
	const struct scale *scale = &analysis->scale;
	double before = finding->figures[BEFORE], after = finding->figures[AFTER];
	struct followed_finding followed = follow_finding(analysis, finding);
	bool leads_with_time = finding->presence != PRESENT_IN_BOTH && analysis->waits->off_cpu &&
			       scale->basis == BASIS_REQUEST && scale->unit.ns > 0 &&
			       !finding->is_queue && !finding->is_parked &&
			       finding->reason != REASON_RUNNING && !is_background(finding->demand);

	text_add_string(text, change_label(finding));
	add_compared_service(text, analysis, finding->service, " in ");
	text_add_string(text, ": ");
	if (leads_with_time)
		text_printf(text, "%s a request ",
			    format_time((before + after) * scale->unit.ns).text);
	add_place(text, analysis, finding);
	if (analysis->waits->off_cpu && after > before && !finding->is_queue)
		add_main_causes(text, analysis, finding);
	if (finding->is_for_own_requests)
		text_printf(text, ", from %s to %s (%s) for each request that goes there",
			    format_time(before * scale->unit.ns).text,
			    format_time(after * scale->unit.ns).text,
			    format_growth(before, after).text);
	else if (finding->presence == PRESENT_IN_BOTH)
		text_printf(text, ", from %s to %s (%s)", format_figure(scale, before).text,
			    format_figure(scale, after).text, format_growth(before, after).text);
	else if (!leads_with_time)
		text_printf(text, ", %s %s", before > 0 ? "which was" : "now",
			    format_figure(scale, before + after).text);
	if (after > before && !finding->is_queue)
		add_holders(text, &followed.analysis, followed.finding);
	text_add_char(text, '.');
	if (after > before)
		add_pinning(text, analysis, finding);
	add_remarks(text, analysis, finding);
	add_route(text, &followed);
}

void add_change_figures(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	const struct scale *scale = &analysis->scale;

	text_printf(text, "A change of %s",
		    format_difference(scale, 0, finding->change.estimate).text);
	if (finding->change.is_known) {
		text_add_char(text, ' ');
		add_interval(text, scale, finding->figures[BEFORE], finding->change);
	}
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

static const struct account *front_of(const struct analysis *analysis, enum side_index side)
{
	return comparison_front(&analysis->findings.compared, side);
}

static bool has_unanswered(const struct account *account)
{
	return account->served.open || account->served.unanswered ||
	       account->service.unserved_clients;
}

/* Returns whether it gave the latency of both sides. */
static bool add_requests_change(struct text *text, const struct analysis *analysis)
{
	const struct account *before = front_of(analysis, BEFORE),
			     *after = front_of(analysis, AFTER);
	bool are_slow = details_sum(analysis_details(analysis, AFTER), filters.slower_than_ns);

	if (requests_flow(before) && !requests_flow(after) && has_unanswered(after)) {
		text_printf(text, "Requests took %s, and now %s no answer.",
			    format_time(requests_mean_ns(before)).text,
			    after->served.lengths.count ? "some get" : "get");
		return false;
	}
	if (requests_flow(after) && !requests_flow(before) && has_unanswered(before)) {
		text_printf(text, "%s got no answer, and now take %s.",
			    before->served.lengths.count ? "Some requests" : "Requests",
			    format_time(requests_mean_ns(after)).text);
		return false;
	}
	if (!requests_have_latency(before) || !requests_have_latency(after))
		return false;
	text_add_string(text, are_slow ? "Slow requests" : "Requests");
	add_compared_service(text, analysis, after->service_id, " to ");
	text_printf(text, " went from %s to %s (%s), at %s → %s a second.",
		    format_time(requests_mean_ns(before)).text,
		    format_time(requests_mean_ns(after)).text,
		    format_growth(requests_mean_ns(before), requests_mean_ns(after)).text,
		    format_rate(before).text, format_rate(after).text);
	return true;
}

static void add_noise(struct text *text, struct ratio ratio)
{
	text_printf(text, " That is %s the noise ",
		    ratio_is_beyond_noise(ratio) ? "beyond" : "within");
	add_ratio_interval(text, ratio);
	text_add_char(text, '.');
}

static void add_run_change(struct text *text, const struct latency *run)
{
	text_printf(text, "A run went from %s%s to %s%s (%s).",
		    run->is_cut_short[BEFORE] ? "over " : "", format_time(run->ns[BEFORE]).text,
		    run->is_cut_short[AFTER] ? "over " : "", format_time(run->ns[AFTER]).text,
		    format_growth(run->ns[BEFORE], run->ns[AFTER]).text);
}

static void add_interval_of_total(struct text *text, const struct analysis *analysis)
{
	const struct comparison *total = &analysis->findings.compared;

	if (!total->change.is_known || total->change.high <= total->change.low)
		return;
	text_printf(text, " That is %s the noise ",
		    is_beyond_noise(total->change) ? "beyond" : "within");
	add_interval(text, &analysis->scale, total->figures[BEFORE], total->change);
	text_add_char(text, '.');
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
	const struct comparison *total = &analysis->findings.compared;
	const struct latency *latency =
		latency_of_service(total, front_of(analysis, AFTER)->service_id);

	size_t start = text->length;

	if (latency && latency->kind == LATENCY_OF_RUN) {
		add_run_change(text, latency);
		add_noise(text, latency->ratio);
		return;
	}
	if (add_requests_change(text, analysis) && latency)
		add_noise(text, latency->ratio);
	/* A service that has stopped answering stalls less, which is no news. */
	if (text->length > start && (latency || total->outages.count))
		return;
	text_add_string(text, text->length > start ? " " : "");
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

			if (reason_is_runner_noise(finding->reason) ||
			    !is_large_and_new(finding, waits) || listed++ >= MAX_LARGE_NEW_WAITS)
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
	const struct account *before = front_of(analysis, BEFORE),
			     *after = front_of(analysis, AFTER);
	const char *basis = basis_words(analysis->scale.basis);

	if (requests_have_latency(before) != requests_have_latency(after))
		list_add(
			lines,
			format_string(
				"Only %s has answered requests to count, so the sides are compared %s.",
				requests_have_latency(before) ? "BEFORE" : "AFTER", basis));
	else if (requests_flow(before) && requests_flow(after) && before->duration_ns &&
		 after->duration_ns && loads_differ(before, after) &&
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

static void note_thin_data(struct lines *lines, const struct analysis *analysis)
{
	const struct comparison *total = &analysis->findings.compared;
	struct ratio ratio = total->latencies.count ? total->latencies.at[0].ratio : total->ratio;
	uint64_t runs = runs_to_show(ratio, 1 + usual_limit);

	if (analysis->verdict || ratio_is_beyond_noise(ratio) || ratio.high <= 1 + usual_limit ||
	    ratio.margin <= log(1 + usual_limit) || !runs)
		return;
	list_add(
		lines,
		format_string(
			"There is too little data to tell a change of %s from noise: about %s a side would do.",
			format_rough_percent(usual_limit).text, format_counted(runs, "run").text));
}

/* The mean of all requests can hide these. */
static void note_other_latencies(struct lines *lines, const struct analysis *analysis)
{
	const struct latencies *latencies = &analysis->findings.compared.latencies;
	const struct latency *worst = NULL;
	struct text text = {};

	list_for_each(latency, latencies)
		if (latency->ratio.low > 1 && latency->ratio.estimate > 1 + usual_limit &&
		    (!worst || latency->ratio.low > worst->ratio.low))
			worst = latency;
	if (!worst || analysis->verdict || latencies->at[0].ratio.low > 1)
		return;
	text_add_string(&text, "Beyond the noise, ");
	add_latency_change(&text, analysis, worst);
	text_add_char(&text, '.');
	list_add(lines, text_take(&text));
}

void list_change_notes(struct lines *lines, const struct analysis *analysis)
{
	const struct comparison *total = &analysis->findings.compared;

	if (!analysis_is_comparison(analysis))
		return;

	list_basis_warnings(lines, analysis);
	list_for_each(finding, &analysis->findings.minor)
		list_slowdown_warning(lines, analysis, finding);
	note_thin_data(lines, analysis);
	note_other_latencies(lines, analysis);
	note_figures(
		lines, analysis, "Waiting for a CPU", total->cpu_figures,
		total->latencies.count
			? "As far as other programs caused that, it counts as noise."
			: "It depends on what else ran, and does not count as stall time here.");
	note_figures(lines, analysis, "Waiting in background work", total->background_figures,
		     "No request waits for it, so it does not count.");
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
