/* A finding's one sentence: who waits, for what, where, for how much of their time, and why. */
#include "core/analysis/judge/limits.h"
#include "core/profile/metrics.h"
#include "render/wording/causes.h"
#include "render/wording/change.h"
#include "render/wording/delay.h"
#include "render/wording/holders.h"
#include "render/wording/route.h"
#include "render/wording/wording.h"

static const char *const awaited[REASON_COUNT] = {
	[REASON_OTHER] = "in the kernel",
	[REASON_LOCK] = "for a lock",
	[REASON_CONDITION] = "for another thread",
	[REASON_DISK] = "for the disk",
	[REASON_PAGE_FAULT] = "for page faults",
	[REASON_RECLAIM] = "for memory to be reclaimed",
	[REASON_NETWORK] = "for a socket",
	[REASON_PIPE] = "for a pipe",
	[REASON_POLL] = "in a poll",
	[REASON_SLEEP] = "in a sleep",
	[REASON_CHILD] = "for a child or a thread to end",
	[REASON_PREEMPTED] = "for a CPU",
	[REASON_THROTTLED] = "for CPU quota",
	[REASON_YIELDED] = "for a CPU that it had yielded",
	[REASON_RUNNING] = "on the CPU",
	[REASON_GIL] = "for the interpreter's global lock (GIL)",
	[REASON_STOPPED] = "while stopped",
};

void add_awaited(struct text *text, struct awaited_thing thing)
{
	bool is_io = thing.reason == REASON_NETWORK || thing.reason == REASON_PIPE ||
		     thing.reason == REASON_POLL;
	bool reads_pages = thing.reason == REASON_DISK || thing.reason == REASON_PAGE_FAULT;

	if (reads_pages && thing.evidence & EVIDENCE_MEMORY_LIMIT)
		text_add_string(text, "for pages that its memory limit leaves no room to cache");
	else if (thing.words)
		text_printf(text, "for %s", thing.words);
	else if (thing.task && thing.reason == REASON_CONDITION &&
		 thing.evidence & EVIDENCE_ON_ROOM)
		text_add_string(text, "for room in a full channel");
	else if (thing.task && thing.reason == REASON_CONDITION)
		text_printf(text, "for another %s", thing.task);
	else if (thing.task && thing.reason == REASON_OTHER)
		text_add_string(text, "for a result");
	else if (is_io && thing.evidence & EVIDENCE_ON_REPLY)
		text_add_string(text, "for a reply");
	else if (is_io && thing.evidence & EVIDENCE_ON_ROOM)
		text_add_string(text, thing.peer || thing.reason == REASON_NETWORK
					      ? "for room in a full socket"
				      : thing.reason == REASON_PIPE
					      ? "for room in a full pipe"
					      : "for room in a full pipe or socket");
	else if (is_io && thing.evidence & EVIDENCE_ON_MESSAGE && thing.peer)
		text_add_string(text, "for data");
	else
		text_add_string(text, awaited[thing.reason]);
	if (!thing.peer)
		return;
	text_add_string(text, thing.words ? " on "
			      : thing.evidence & (EVIDENCE_ON_REPLY | EVIDENCE_ON_MESSAGE)
				      ? " from "
				      : " to ");
	add_quoted_path(text, thing.peer);
}

static bool is_in_one_function(const struct finding *finding)
{
	return finding->function_share >= 1 - limits.least_share;
}

static void add_place(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	if (!finding->function || is_in_one_function(finding)) {
		text_add_string(text, " in ");
		add_call_site(text, analysis, finding);
	} else if (finding->sites && finding->function_share < limits.least_share) {
		text_printf(text, " in %s", format_counted(finding->sites, "function").text);
	} else {
		text_printf(text, ", %s of it in ",
			    format_rough_percent(finding->function_share).text);
		add_call_site(text, analysis, finding);
	}
}

static void add_caller(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	uint32_t caller = finding->telling_caller ?: finding->program_caller;

	if (finding->function_share < limits.least_share || finding->reason == REASON_GIL)
		return;
	if (!caller && finding->handler != finding->function &&
	    delays_few_requests(analysis, finding))
		caller = finding->handler;
	if (!caller)
		return;
	text_add_string(text, ", under ");
	add_name(text, analysis->waits->profile, caller);
}

static void add_source(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	const char *source = finding_source(analysis, finding);

	if (!source || !is_in_one_function(finding))
		return;
	text_add_string(text, finding->callee ? ", called at " : " at ");
	add_quoted(text, file_name_of(source));
}

void add_finding_wait(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	const struct cause *peer = finding_main_cause(analysis, finding, CAUSE_PEER);
	bool anywhere = reason_is_cpu_wait(finding->reason);

	if (finding->demand == DEMAND_HELPER) {
		text_add_string(text, "for another thread");
		return;
	}

	const char *main_peer = peer && !anywhere ? peer->name : NULL;
	const char *peer_name = finding->upstream ? finding->upstream : finding->peer ?: main_peer;
	const char *task =
		finding_is_of_tasks(analysis, finding) ? waiter_of(analysis, finding) : NULL;

	add_awaited(text, (struct awaited_thing){ finding->reason, anywhere ? 0 : finding->evidence,
						  finding->words, peer_name, task });
	if (finding->kind == KIND_WOKEN) {
		text_add_string(text, " after waking up");
	} else if (finding->activity && !finding->function) {
		text_printf(text, " while busy with %s", finding->activity);
	} else if ((anywhere || finding->reason == REASON_GIL) &&
		   finding->function_share < limits.named_share) {
		return;
	} else if ((finding->function || finding->callee) && finding->demand != DEMAND_CALLS) {
		add_place(text, analysis, finding);
	} else if (finding->sender) {
		text_add_string(text, ", to calls sent by ");
		add_name(text, analysis->waits->profile, finding->sender);
	}
}

static void add_threads(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	uint64_t threads = finding->sides[AFTER].threads;

	if (finding_is_of_tasks(analysis, finding)) {
		const char *noun = waiter_of(analysis, finding);

		text_add_string(text, threads ? format_counted(threads, noun).text
					      : capital_plural(noun).text);
		return;
	}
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

static void add_yardstick(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];
	double whole_ns = (double)details_duration_ns(analysis_details(analysis, AFTER));
	double ns = finding_is_computing(finding) ? finding->cost_ns
						  : (double)side->weight * analysis->waits->unit.ns;

	if (whole_ns <= 0 || ns <= 0 || !side->threads || analysis->waits->workers ||
	    finding->kind == KIND_RUNNING || kind_panel(finding->kind) == PANEL_IDLE)
		return;
	if (reason_is_cpu_wait(finding->reason))
		return;
	/* Where threads come and go, their time is not known, but how many waited at once is. */
	if (side->threads == 1 || ns * 2 > whole_ns * (double)side->threads)
		text_printf(
			text, ", %s of %s",
			format_rough_percent(MIN(ns / whole_ns / (double)side->threads, 1)).text,
			side->threads == 1 ? "the recording" : "their time");
	else
		text_printf(text, ", %s for each second recorded",
			    format_time(ns / whole_ns * NS_PER_S).text);
}

bool finding_is_stuck(const struct finding *finding)
{
	return finding->sides[AFTER].blocked_throughout && finding->kind == KIND_STALL &&
	       (finding->reason == REASON_LOCK || holds_up_clients(finding->demand));
}

static void add_hang(struct text *text, const struct analysis *analysis,
		     const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];
	const struct account *account = findings_account(&analysis->findings, finding->service);
	uint64_t clients = account ? account->service.unserved_clients : 0;

	if (finding_is_stuck(finding)) {
		text_printf(text, " %s blocked for the whole recording",
			    side->threads == 1				? "It was"
			    : side->blocked_throughout == side->threads ? "All were"
			    : side->blocked_throughout == 1		? "One was"
									: "Several were");
		if (clients && finding->evidence & EVIDENCE_UNSERVED_CLIENT)
			text_printf(text, ", while %s got no answer",
				    format_counted(clients, "client").text);
		text_add_char(text, '.');
	}
	if (finding_deadlock(finding)) {
		text_add_string(text, " This is a deadlock: ");
		add_quoted(text, finding_deadlock(finding)->name);
		text_add_char(text, '.');
	}
}

void add_pinning(struct text *text, const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->waits->profile;

	if (!finding->pinned_by)
		return;
	text_printf(text, " The %s is pinned to its carrier thread meanwhile, by %s",
		    task_noun(profile), finding->pinned_by);
	for (size_t i = 0; i < MAX_CALLERS && finding->callers[i]; i++) {
		text_add_string(text, i ? ", " : " there or in a caller: ");
		add_name(text, profile, finding->callers[i]);
	}
	text_add_char(text, '.');
}

/* "4 worker threads waited 2.1 s". Returns whether its share of their time should follow. */
static bool add_total(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	if (finding->upstream || finding->is_held_answer) {
		text_printf(text, "Requests waited %s in all, ",
			    format_time(time_in_all(finding)).text);
		if (finding->calls)
			text_printf(text, "over %s, ", format_counted(finding->calls, "call").text);
		return false;
	}
	add_threads(text, analysis, finding);
	if (finding_is_computing(finding))
		text_printf(text, " spent %s ", format_time(time_in_all(finding)).text);
	else
		text_printf(
			text, analysis->waits->unit.ns > 0 ? " %s %s " : " %s (%s) ",
			finding->reason == REASON_RUNNING ? "spent" : "waited",
			format_scaled(&analysis->scale, AFTER, finding->sides[AFTER].weight).text);
	return !finding_is_stuck(finding);
}

static void add_wait_and_place(struct text *text, const struct analysis *analysis,
			       const struct finding *finding)
{
	bool has_place = !reason_is_cpu_wait(finding->reason) && finding->demand != DEMAND_CALLS &&
			 finding->demand != DEMAND_HELPER;

	add_finding_wait(text, analysis, finding);
	if (has_place) {
		add_source(text, analysis, finding);
		add_caller(text, analysis, finding);
	}
	add_main_causes(text, analysis, finding);
}

void add_finding_cause(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	add_wait_and_place(text, analysis, finding);
	add_holders(text, analysis, finding);
}

/* The sentence gave the threads' time. Where the graph has less of it, this says why. */
static void add_time_in_account(struct text *text, const struct analysis *analysis,
				const struct finding *finding)
{
	const struct account *account = findings_account(&analysis->findings, finding->service);
	const struct finding_side *side = &finding->sides[AFTER];
	struct phrase accounted = format_time(side->accounted_ns);

	if (side->accounted_ns <= 0 || account->service.is_job || !side->weight ||
	    finding->upstream ||
	    !strcmp(accounted.text, format_scaled(&analysis->scale, AFTER, side->weight).text))
		return;
	text_printf(text, " Of the requests' time, that is %s.", accounted.text);
}

static void add_wait_sentence(struct text *text, const struct analysis *analysis,
			      const struct finding *finding)
{
	struct followed_finding followed = follow_finding(analysis, finding);

	if (add_route_from_end(text, &followed))
		return;

	bool is_in_delay = add_delay(text, analysis, finding);
	bool needs_yardstick = !is_in_delay && add_total(text, analysis, finding);

	add_wait_and_place(text, analysis, finding);
	if (needs_yardstick)
		add_yardstick(text, analysis, finding);
	add_holders(text, &followed.analysis, followed.finding);
	text_add_char(text, '.');
	add_pinning(text, analysis, finding);
	add_hang(text, analysis, finding);
	if (!is_in_delay)
		add_time_in_account(text, analysis, finding);
	add_possible_holders(text, &followed.analysis, followed.finding);
	add_delay_remarks(text, analysis, finding);
	add_route(text, &followed);
}

void add_finding_sentence(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	if (analysis_is_comparison(analysis)) {
		add_change_sentence(text, analysis, finding);
	} else if (analysis->waits->off_cpu) {
		add_wait_sentence(text, analysis, finding);
	} else {
		add_name(text, analysis->waits->profile, finding->function ?: finding->callee ?: finding->thread);
		text_printf(
			text, " has %s",
			format_scaled(&analysis->scale, AFTER, finding->sides[AFTER].weight).text);
		add_main_causes(text, analysis, finding);
		text_add_char(text, '.');
	}
}
