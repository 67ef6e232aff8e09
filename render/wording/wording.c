#include "render/wording/wording.h"

#include <ctype.h>

#include "core/analysis/account/requests_view.h"
#include "core/profile/frame.h"
#include "core/profile/merge.h"
#include "core/profile/metrics.h"
#include "core/util/time_of_day.h"
#include "render/flamegraph/label.h"
#include "render/wording/change.h"
#include "render/wording/delay.h"
#include "render/wording/event_loop.h"
#include "render/wording/history.h"

enum {
	MAX_NAME_CELLS = 90,
};

/* Of the requests' time. A smaller queue changes no figure that is shown. */
static const double least_told_queue = 0.005;

void add_quoted(struct text *text, const char *string)
{
	AUTO_FREE char *printable = printable_copy(string);
	struct slice kept = first_cells(slice_of(printable), MAX_NAME_CELLS);

	text_printf(text, NAME_OPEN "%.*s%s" NAME_CLOSE, (int)kept.length, kept.at,
		    kept.at[kept.length] ? "…" : "");
}

void add_quoted_path(struct text *text, const char *path)
{
	const char *kept = path;

	while (cell_count(slice_of(kept)) >= MAX_NAME_CELLS && strchr(kept + 1, '/'))
		kept = strchr(kept + 1, '/');

	AUTO_FREE char *shown = format_string("%s%s", kept > path ? "…" : "", kept);

	add_quoted(text, shown);
}

void add_name(struct text *text, const struct profile *profile, uint32_t name)
{
	text_add_string(text, NAME_OPEN);
	add_label(text, frame_function(slice_of(profile_true_name(profile, name))), MAX_NAME_CELLS);
	text_add_string(text, NAME_CLOSE);
}

void add_unmarked(struct text *text, const char *marked)
{
	while (*marked) {
		size_t length = strcspn(marked, NAME_OPEN NAME_CLOSE);

		text_add(text, marked, length);
		marked += length + (marked[length] != '\0');
	}
}

char *take_unmarked(struct text *marked)
{
	struct text plain = {};

	add_unmarked(&plain, text_string(marked));
	free(text_take(marked));
	return text_take(&plain);
}

void add_call(struct text *text, const struct profile *profile, uint32_t function, uint32_t callee)
{
	if (function)
		add_name(text, profile, function);
	if (function && callee)
		text_add_string(text, " → ");
	if (callee)
		add_name(text, profile, callee);
}

void add_call_site(struct text *text, const struct analysis *analysis,
		   const struct finding *finding)
{
	add_call(text, analysis->waits->profile, finding->function, finding->callee);
}

const char *waiter_noun(const struct analysis *analysis)
{
	return analysis->waits->are_tasks ? task_noun(analysis->waits->profile) : "thread";
}

const char *waiter_of(const struct analysis *analysis, const struct finding *finding)
{
	const struct account *account = findings_account(&analysis->findings, finding->service);

	if (!finding->is_of_tasks)
		return waiter_noun(analysis);
	return account && account->service.is_followed ? "task"
						       : task_noun(analysis->waits->profile);
}

struct phrase capital_plural(const char *noun)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%c%ss", toupper(noun[0]), noun + 1);
	return phrase;
}

static void add_lengths(struct text *text, const struct finding_side *side, const char *noun)
{
	const struct wait_stats *stats = &side->stats;
	const char *about = mark_of_estimate(stats);

	text_printf(text, "%s%s", about, format_counted(stats->count, noun).text);
	if (stats->count > 1 && stats->histogram.count)
		text_printf(text, ", median %s%s, p99 %s%s, longest %s%s", about,
			    format_time((double)stats_quantile(stats, 0.5)).text, about,
			    format_time((double)stats_quantile(stats, 0.99)).text, about,
			    format_time((double)stats->longest_ns).text);
}

static void add_queueing(struct text *text, const struct analysis *analysis,
			 const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];
	double queued = (double)side->stats.run_queue_ns;

	if (finding->kind == KIND_STALL && !reason_is_cpu_wait(finding->reason) &&
	    queued > (double)side->weight * analysis->waits->unit.ns / 20)
		text_printf(
			text,
			" Those lengths include %s in all of waiting for a CPU afterwards, which counts apart.",
			format_time(queued).text);
}

static void add_share(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	static const char *const wholes[PANEL_COUNT] = { "stall time", "idle time",
							 "time on the CPU" };
	const struct account *account = findings_account(&analysis->findings, finding->service);
	const struct finding_side *side = &finding->sides[AFTER];
	enum panel panel = kind_panel(finding->kind);
	bool is_accounted = account && side->accounted_ns + finding->queue_ns > 0;

	if (is_accounted)
		text_printf(text, "%s of %s time%s.",
			    format_rough_percent((side->accounted_ns + finding->queue_ns) /
						 account->whole_ns)
				    .text,
			    account->service.is_job ? "the job's" : "the requests'",
			    finding->queue_ns >= account->whole_ns * least_told_queue
				    ? ", with the queue behind it"
				    : "");
	if (finding->is_of_tasks)
		text_printf(text, "%s%s of %s, estimated from samples.", is_accounted ? " " : "",
			    format_time(time_in_all(finding)).text,
			    format_counted(side->threads, waiter_of(analysis, finding)).text);
	else if (!is_accounted)
		text_printf(text, "%s of %s.",
			    format_rough_percent(
				    (double)side->weight /
				    (double)analysis->findings.totals.by_panel[AFTER][panel])
				    .text,
			    analysis->waits->off_cpu ? wholes[panel] : "the total");
}

void add_finding_figures(struct text *text, const struct analysis *analysis,
			 const struct finding *finding)
{
	bool comparison = analysis_is_comparison(analysis);

	if (finding->upstream && !comparison) {
		text_printf(text,
			    "%s. No thread is tied up meanwhile: an event loop waits for them.",
			    format_counted(finding->calls, "call").text);
		add_delay_figures(text, analysis, finding);
		return;
	}
	if (finding->is_held_answer && !comparison) {
		text_printf(text, "%s in all. No thread is tied up meanwhile.",
			    format_time(time_in_all(finding)).text);
		return;
	}
	if (finding_is_computing(finding) && !comparison) {
		text_printf(text, "%s on the CPU in all.", format_time(time_in_all(finding)).text);
		if (!finding->function && !finding->callee)
			text_add_string(
				text,
				" No function stands out among the samples, or there are too few.");
		add_delay_figures(text, analysis, finding);
		return;
	}
	if (comparison)
		add_change_figures(text, analysis, finding);
	else
		add_share(text, analysis, finding);
	for (int side = BEFORE; side >= AFTER; side--) {
		if (!finding_is_counted(&finding->sides[side]) || finding->upstream)
			continue;
		text_add_string(text, !comparison      ? " "
				      : side == BEFORE ? " Before: "
						       : " After: ");
		add_lengths(text, &finding->sides[side],
			    analysis->waits->metric    ? "event"
			    : analysis->waits->workers ? "stall"
						       : "wait");
		text_add_char(text, '.');
	}
	if (!comparison) {
		add_queueing(text, analysis, finding);
		if (finding->kind == KIND_STALL && finding->is_guess)
			text_add_string(text,
					" That this is a stall, and not idle time, is a guess.");
		add_async_figures(text, analysis, finding);
		add_delay_figures(text, analysis, finding);
	}
	for (size_t i = MAX_CALLERS;
	     i-- > 0 && finding->kind != KIND_WOKEN && !finding->upstream;) {
		if (!finding->callers[i])
			continue;
		text_add_string(text, i + 1 < MAX_CALLERS && finding->callers[i + 1]
					      ? " → "
					      : " Called from ");
		add_name(text, analysis->waits->profile, finding->callers[i]);
		text_add_string(text, i ? "" : ".");
	}
}

void add_slowdown_warning(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	const struct finding_side *before = &finding->sides[BEFORE],
				  *after = &finding->sides[AFTER];

	if (!finding_hides_slowdown(finding, &analysis->scale))
		return;
	text_add_string(text, "The mean wait ");
	add_finding_wait(text, analysis, finding);
	text_printf(
		text,
		" grew from %s to %s while its rate fell. In a closed loop that hides a slowdown; compare per operation with --ops.",
		format_time((double)before->weight * analysis->waits->unit.ns /
			    (double)before->stats.count)
			.text,
		format_time((double)after->weight * analysis->waits->unit.ns /
			    (double)after->stats.count)
			.text);
}

static const char *name_of_time(const struct analysis *analysis)
{
	if (analysis->findings.totals.by_panel[AFTER][PANEL_RUNNING])
		return "time on and off the CPU";
	if (analysis->waits->workers)
		return "time in stalls";
	if (analysis->waits->are_tasks)
		return "time suspended";
	return analysis->waits->off_cpu ? "time off the CPU" : "time";
}

static void add_side_facts(struct text *text, const struct details *details)
{
	const char *target = details_common(details, target);
	uint64_t duration = details_duration_ns(details), threads = count_threads(details),
		 files = 0;

	if (target) {
		add_quoted(text, target);
		text_add_string(text, " · ");
	}
	if (details_common(details, label)) {
		add_quoted(text, details_common(details, label));
		text_add_string(text, " · ");
	}
	list_for_each(recording, &details->recordings)
		files += MAX(recording->files, 1);
	if (details->selection.total) {
		add_selection(text, &details->selection);
		text_add_string(text, " · ");
	} else if (files > 1) {
		text_printf(text, "%s · ", format_counted(files, "recording").text);
	}
	if (details_start_ns(details))
		text_printf(text, "%s UTC · ",
			    format_period(details_start_ns(details), details_end_ns(details), true)
				    .text);
	if (duration)
		text_printf(text, "recorded for %s · ", format_time((double)duration).text);
	if (threads)
		text_printf(text, "%s · ", format_counted(threads, "thread").text);
	if (details_sum(details, filters.slower_than_ns))
		text_add_string(text, "slow requests only · ");
	if (details_common(details, filters.stacks)) {
		text_add_string(text, "filtered by ");
		add_quoted(text, details_common(details, filters.stacks));
		text_add_string(text, " · ");
	}
}

void add_facts_line(struct text *text, const struct analysis *analysis)
{
	const struct unit *unit = &analysis->waits->unit;
	size_t start = text->length;

	for (int side = (int)profile_side_count(analysis->waits->profile) - 1; side >= AFTER;
	     side--) {
		AUTO_TEXT struct text facts = {};

		add_side_facts(&facts, analysis_details(analysis, side));
		if (facts.length)
			text_printf(text, "%s%s",
				    !analysis_is_comparison(analysis) ? ""
				    : side == BEFORE		      ? "before: "
								      : "after: ",
				    facts.at);
	}
	if (analysis->waits->metric) {
		add_quoted(text, analysis->waits->metric);
		text_add_string(text, " · ");
	}
	if (unit->ns <= 0)
		text_printf(text, "counts of %s%s", unit->name,
			    unit->guessed ? " (a guess; --countname sets the unit)" : "");
	else if (unit->guessed)
		text_printf(text, "%s, read as %s (a guess; --countname sets the unit)",
			    name_of_time(analysis),
			    !strcmp(unit->name, "us") ? "microseconds" : unit->name);
	else if (text->length == start ||
		 !drawn_account(&analysis->findings, analysis->waits, AFTER))
		text_add_string(text, name_of_time(analysis));
	else
		text_cut(text, text->length - strlen(" · "));
}

void add_report_title(struct text *text, const struct analysis *analysis)
{
	const char *title = analysis->options->title;
	const char *target = details_common(analysis_details(analysis, AFTER), target);

	if (title) {
		text_add_printable(text, title, strlen(title));
	} else if (analysis_is_comparison(analysis)) {
		text_add_string(text, "What changed between before and after");
	} else if (analysis->waits->metric) {
		add_quoted(text, analysis->waits->metric);
		text_add_string(text, ", by function");
	} else if (!analysis->waits->off_cpu) {
		text_add_string(text, "Where the weight of this profile lies");
	} else {
		bool is_plural =
			target && starts_with(target, "all ") && ends_with(target, " threads");

		text_add_string(text, target ? "What " : "What the program");
		if (target)
			add_quoted(text, target);
		text_add_string(text, is_plural ? " wait for" : " waits for");
	}
}

bool analysis_has_idle_guess(const struct analysis *analysis)
{
	list_for_each(finding, &analysis->findings.idle)
		if (finding->kind == KIND_IDLE_GUESSED)
			return true;
	return false;
}
