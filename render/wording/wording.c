#include "render/wording/wording.h"

#include "core/profile/frame.h"
#include "render/flamegraph/label.h"
#include "render/wording/causes.h"
#include "render/wording/event_loop.h"

enum {
	MAX_NAME_CELLS = 90,
};

static const struct {
	const char *waited, *advice;
} reason_words[REASON_COUNT] = {
	[REASON_OTHER] = { "in the kernel",
			   "The kernel frames above it in the graph show what it waits on." },
	[REASON_LOCK] = { "for a lock",
			  "Find what the holder does while it has the lock, and move slow work such as I/O out of it, or split the lock." },
	[REASON_CONDITION] = { "for another thread",
			       "Look at the thread that signals it: its own waits, or its time on the CPU, are the cause." },
	[REASON_DISK] = { "for the disk",
			  "Batch the writes or sync less often, move the I/O off this thread, or use a faster device." },
	[REASON_PAGE_FAULT] = { "for page faults",
				"Give the working set more memory, or read it ahead with madvise() or MAP_POPULATE." },
	[REASON_RECLAIM] = { "for memory to be reclaimed",
			     "Raise the memory limit of the cgroup or the machine, or allocate less." },
	[REASON_NETWORK] = { "for a socket",
			     "Profile the peer. Batch or pipeline the requests, cache the answers, or make the call asynchronous." },
	[REASON_PIPE] = { "for a pipe",
			  "Profile the program at the other end, or enlarge the pipe if this is the writer." },
	[REASON_POLL] = { "in a poll",
			  "It polls away from its main loop, often for a reply. Profile the peer, or make the call asynchronous." },
	[REASON_SLEEP] = { "in a sleep",
			   "It sleeps in the middle of its work. Wait for the event itself, or shorten the back-off." },
	[REASON_CHILD] = { "for a child or a thread to end",
			   "Profile the child, keep a worker running, or collect its result later." },
	[REASON_PREEMPTED] = { "for a CPU",
			       "More threads are runnable than there are CPUs. Run fewer, move other work away, or add CPUs." },
	[REASON_THROTTLED] = { "for CPU quota",
			       "Raise the cgroup's CPU limit, or run fewer threads." },
	[REASON_YIELDED] = { "for a CPU that it had yielded",
			     "It calls sched_yield() in a loop. Block on a futex or a condition variable instead." },
	[REASON_RUNNING] = { "on the CPU",
			     "It computes for this long without a break. Split the work up, or move it to another thread." },
	[REASON_GIL] = { "for Python's GIL",
			 "Only one thread runs Python at a time. Compute in other processes, or in native code that lets go of the GIL." },
	[REASON_STOPPED] = { "while stopped",
			     "A signal, a debugger or the freezer held it. Find out which." },
};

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

static void add_cause(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	bool anywhere = reason_is_cpu_wait(finding->reason);

	text_add_string(text, reason_words[finding->reason].waited);
	if (finding->kind == KIND_WOKEN) {
		text_add_string(text, " after waking up");
	} else if (finding->function || finding->callee) {
		text_add_string(text, anywhere ? ", most of all in " : " in ");
		add_call_site(text, analysis, finding);
	}
}

static void add_threads(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	uint64_t threads = finding->sides[AFTER].threads;

	if (threads > 1)
		text_printf(text, "%s ", format_count(threads).text);
	else if (threads == 1)
		text_add_string(text, "Thread ");
	if (threads > 1 && finding->other_thread_groups) {
		text_add_string(text, "threads");
		return;
	}
	add_name(text, analysis->waits->profile, finding->thread);
	if (threads > 1)
		text_add_string(text, " threads");
	else if (!threads && finding->other_thread_groups)
		text_printf(text, " and %s",
			    format_counted(finding->other_thread_groups, "other").text);
}

static void add_change_sentence(struct text *text, const struct analysis *analysis,
				const struct finding *finding)
{
	double before = finding->figures[BEFORE], after = finding->figures[AFTER];

	text_add_string(text, finding->presence == PRESENT_REMOVED ? "Removed: "
			      : finding->presence == PRESENT_NEW   ? "New: "
			      : after > before			   ? "Grew: "
			      : after < before			   ? "Shrank: "
								   : "Unchanged: ");
	if (analysis->waits->off_cpu) {
		text_add_string(text, finding->reason == REASON_RUNNING ? "time " : "waiting ");
		add_cause(text, analysis, finding);
	} else if (finding->function || finding->callee) {
		add_call_site(text, analysis, finding);
	} else {
		add_name(text, analysis->waits->profile, finding->thread);
	}
	if (finding->presence == PRESENT_IN_BOTH)
		text_printf(text, ", from %s to %s (%s)",
			    format_figure(&analysis->scale, before).text,
			    format_figure(&analysis->scale, after).text,
			    format_change(before, after).text);
	else
		text_printf(text, ", %s %s", before > 0 ? "which was" : "now",
			    format_figure(&analysis->scale, before + after).text);
	text_add_char(text, '.');
}

static bool is_stuck_on_lock(const struct finding *finding)
{
	return finding->reason == REASON_LOCK && finding->sides[AFTER].blocked_throughout;
}

void add_finding_sentence(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];
	struct phrase weight = format_scaled(&analysis->scale, AFTER, side->weight);

	if (analysis_is_comparison(analysis)) {
		add_change_sentence(text, analysis, finding);
		return;
	}
	if (!analysis->waits->off_cpu) {
		add_name(text, analysis->waits->profile, finding->function ?: finding->callee ?: finding->thread);
		text_printf(text, " has %s", weight.text);
		add_main_causes(text, analysis, finding);
		text_add_char(text, '.');
		return;
	}
	add_threads(text, analysis, finding);
	text_printf(text, analysis->waits->unit.ns > 0 ? " %s %s " : " %s (%s) ",
		    finding->reason == REASON_RUNNING ? "spent" : "waited", weight.text);
	add_cause(text, analysis, finding);
	add_main_causes(text, analysis, finding);
	text_add_char(text, '.');
	if (is_stuck_on_lock(finding))
		text_printf(text, " %s blocked for the whole recording.",
			    side->threads == 1				? "It was"
			    : side->blocked_throughout == side->threads ? "All were"
			    : side->blocked_throughout == 1		? "One was"
									: "Several were");
	if (finding_deadlock(finding)) {
		text_add_string(text, " This is a deadlock: ");
		add_quoted(text, finding_deadlock(finding)->name);
		text_add_char(text, '.');
	}
}

static void add_lengths(struct text *text, const struct finding_side *side, const char *noun)
{
	const struct wait_stats *stats = &side->stats;
	const char *about = stats->estimated ? "≈" : "";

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
	double queued = (double)side->stats.run_queue_ns,
	       whole = (double)side->weight * analysis->waits->unit.ns;

	if (finding->kind == KIND_STALL && !reason_is_cpu_wait(finding->reason) &&
	    queued > whole / 20 && queued <= whole)
		text_printf(text, " It was blocked for %s, and then waited %s for a CPU.",
			    format_time(whole - queued).text, format_time(queued).text);
}

void add_finding_figures(struct text *text, const struct analysis *analysis,
			 const struct finding *finding)
{
	enum panel panel = kind_panel(finding->kind);
	bool comparison = analysis_is_comparison(analysis);

	if (comparison)
		text_printf(text, "A change of %s.",
			    format_difference(&analysis->scale, finding->figures[BEFORE],
					      finding->figures[AFTER])
				    .text);
	else
		text_printf(text, "%s of %s.",
			    format_rough_percent(
				    (double)finding->sides[AFTER].weight /
				    (double)analysis->findings.totals.by_panel[AFTER][panel])
				    .text,
			    !analysis->waits->off_cpu ? "the total"
			    : panel == PANEL_RUNNING  ? "time on the CPU"
			    : panel == PANEL_IDLE     ? "idle time"
						      : "stall time");
	for (int side = BEFORE; side >= AFTER; side--) {
		if (!finding_is_counted(&finding->sides[side]))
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
		add_async_figures(text, analysis, finding);
	}
	for (size_t i = MAX_CALLERS; i-- > 0 && finding->kind != KIND_WOKEN;) {
		if (!finding->callers[i])
			continue;
		text_add_string(text, i + 1 < MAX_CALLERS && finding->callers[i + 1]
					      ? " → "
					      : " Called from ");
		add_name(text, analysis->waits->profile, finding->callers[i]);
		text_add_string(text, i ? "" : ".");
	}
}

const char *finding_advice(const struct analysis *analysis, const struct finding *finding)
{
	if (!analysis->waits->off_cpu || finding->kind == KIND_RUNNING ||
	    finding->figures[AFTER] <= finding->figures[BEFORE])
		return NULL;
	if (finding_deadlock(finding))
		return "Each of these threads waits for a lock that the next one holds. Take the locks in one order everywhere.";
	if (is_stuck_on_lock(finding))
		return "This may be a deadlock. Compare the stacks of the blocked threads, and take locks in one order.";
	return async_advice(analysis, finding) ?: reason_words[finding->reason].advice;
}

void add_slowdown_warning(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	const struct finding_side *before = &finding->sides[BEFORE],
				  *after = &finding->sides[AFTER];

	if (!finding_hides_slowdown(finding, &analysis->scale))
		return;
	text_add_string(text, "The mean wait ");
	add_cause(text, analysis, finding);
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

static void add_lack_of_cpu(struct text *text, const struct wait_totals *totals)
{
	const uint64_t *stalls = totals->by_reason[AFTER][PANEL_STALLS];
	double share = ((double)stalls[REASON_PREEMPTED] + (double)stalls[REASON_THROTTLED]) /
		       (double)totals->by_panel[AFTER][PANEL_STALLS];

	if (share > 0.5)
		text_printf(
			text,
			" The main cause is a lack of CPU%s: for %s of the stall time, threads were ready to run.",
			stalls[REASON_THROTTLED] > stalls[REASON_PREEMPTED] ? " quota" : "",
			format_rough_percent(share).text);
}

void add_headline(struct text *text, const struct analysis *analysis)
{
	const struct scale *scale = &analysis->scale;
	const uint64_t *after = analysis->findings.totals.by_panel[AFTER];
	const uint64_t *before = analysis->findings.totals.by_panel[BEFORE];

	if (analysis_is_comparison(analysis)) {
		text_printf(text, "%s went from %s to %s (%s), compared %s.",
			    analysis->waits->off_cpu ? "Stall time" : "The total",
			    format_scaled(scale, BEFORE, before[PANEL_STALLS]).text,
			    format_scaled(scale, AFTER, after[PANEL_STALLS]).text,
			    format_change(scaled(scale, BEFORE, before[PANEL_STALLS]),
					  scaled(scale, AFTER, after[PANEL_STALLS]))
				    .text,
			    basis_words(scale->basis));
	} else if (analysis->waits->metric && !after[PANEL_STALLS]) {
		text_add_string(text, "No such event was recorded, or the filters kept none.");
	} else if (analysis->waits->workers && !after[PANEL_STALLS]) {
		text_add_string(text, "No stall passed the threshold.");
	} else if (after[PANEL_RUNNING]) {
		text_printf(text, "Threads ran for %s, stalled for %s, and were idle for %s.",
			    format_scaled(scale, AFTER, after[PANEL_RUNNING]).text,
			    format_scaled(scale, AFTER, after[PANEL_STALLS]).text,
			    format_scaled(scale, AFTER, after[PANEL_IDLE]).text);
	} else if (!after[PANEL_STALLS] && !after[PANEL_IDLE]) {
		text_add_string(
			text,
			"No waits were recorded: the target never left the CPU, or the filters kept none. A CPU profiler shows where a busy program spends its time.");
	} else if (!analysis->waits->off_cpu) {
		text_printf(text, "%s in all.",
			    format_scaled(scale, AFTER, after[PANEL_STALLS]).text);
	} else if (!analysis->findings.stalls.count) {
		text_printf(
			text,
			"No stall is worth naming: %s of the waiting is idle time, spent waiting for work.",
			format_rough_percent((double)after[PANEL_IDLE] /
					     (double)(after[PANEL_IDLE] + after[PANEL_STALLS]))
				.text);
	} else {
		text_printf(text, "Threads stalled for %s",
			    format_scaled(scale, AFTER, after[PANEL_STALLS]).text);
		if (after[PANEL_IDLE])
			text_printf(text, ", and were idle for %s",
				    format_scaled(scale, AFTER, after[PANEL_IDLE]).text);
		text_add_char(text, '.');
		add_lack_of_cpu(text, &analysis->findings.totals);
	}
}

static void add_side_facts(struct text *text, const struct details *details)
{
	const char *target = details_common(details, target);
	uint64_t duration = details_duration_ns(details), threads = details_sum(details, threads),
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
	if (files > 1)
		text_printf(text, "%s · ", format_counted(files, "recording").text);
	if (duration)
		text_printf(text, "recorded for %s · ", format_time((double)duration).text);
	if (threads)
		text_printf(text, "%s · ", format_counted(threads, "thread").text);
}

void add_facts_line(struct text *text, const struct analysis *analysis)
{
	const struct unit *unit = &analysis->waits->unit;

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
	if (unit->ns > 0)
		text_printf(text, "%s, in %s",
			    analysis->findings.totals.by_panel[AFTER][PANEL_RUNNING]
				    ? "time on and off the CPU"
			    : analysis->waits->workers ? "time in stalls"
			    : analysis->waits->off_cpu ? "time off the CPU"
						       : "time",
			    !strcmp(unit->name, "us")	? "microseconds"
			    : !strcmp(unit->name, "ns") ? "nanoseconds"
							: unit->name);
	else
		text_printf(text, "counts of %s", unit->name);
	if (unit->guessed)
		text_add_string(text, " (a guess; --countname sets the unit)");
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
