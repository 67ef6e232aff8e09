/* A finding's one sentence: who waits, for what, where, for how much of their time, and why. */
#include "render/wording/causes.h"
#include "render/wording/change.h"
#include "render/wording/holders.h"
#include "render/wording/wording.h"

enum {
	/* A stall that fewer than one request in this many meets is no part of a typical one. */
	RARE_STALL_DIVISOR = 4,
};

/* A request's waits can lie partly outside the recording. */
static const double edge_allowance = 1.3;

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

	if (thing.words)
		text_printf(text, "for %s", thing.words);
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
	/* A server's poll often holds a pipe that only tells of signals or of its parent's death.
	 */
	else if (is_io && thing.evidence & EVIDENCE_ON_PIPE && thing.evidence & EVIDENCE_JOB)
		text_add_string(text, awaited[REASON_PIPE]);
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

static void add_source(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	const struct cause *source = finding_main_cause(analysis, finding, CAUSE_SOURCE);

	if (!source || !finding->function)
		return;
	text_add_string(text, finding->callee ? ", called at " : " at ");
	add_quoted(text, file_name_of(source->name));
}

void add_finding_wait(struct text *text, const struct analysis *analysis,
		      const struct finding *finding)
{
	const struct cause *peer = finding_main_cause(analysis, finding, CAUSE_PEER);
	bool anywhere = reason_is_cpu_wait(finding->reason);

	if (finding->is_of_tasks && finding->reason == REASON_CONDITION && !finding->words)
		text_add_string(text, finding->evidence & EVIDENCE_ON_ROOM
					      ? "for room in a full channel"
					      : "for another goroutine");
	else
		add_awaited(text, (struct awaited_thing){ finding->reason,
							  anywhere ? 0 : finding->evidence,
							  finding->words,
							  finding->upstream ?: finding->peer ?: peer && !anywhere ? peer->name
										       : NULL });
	if (finding->kind == KIND_WOKEN) {
		text_add_string(text, " after waking up");
	} else if (finding->activity && !finding->function) {
		text_printf(text, " while busy with %s", finding->activity);
	} else if ((finding->function || finding->callee) && finding->demand != DEMAND_CALLS) {
		text_add_string(text, anywhere ? ", most of all in " : " in ");
		add_call_site(text, analysis, finding);
	}
}

static void add_threads(struct text *text, const struct analysis *analysis,
			const struct finding *finding)
{
	uint64_t threads = finding->sides[AFTER].threads;

	if (finding->is_of_tasks || analysis->waits->are_tasks) {
		text_add_string(text,
				threads ? format_counted(threads, "goroutine").text : "Goroutines");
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

/* Whether most requests meet this stall, so that its time can be given for one of them. */
static bool is_part_of_each_request(const struct analysis *analysis, const struct finding *finding)
{
	const struct requests *requests = &analysis->findings.requests;
	uint64_t waits = finding->calls ?: finding->sides[AFTER].stats.count;

	return is_for_requests(finding->demand) &&
	       !(finding->evidence & EVIDENCE_UNSERVED_CLIENT &&
		 !(finding->evidence & EVIDENCE_REQUEST)) &&
	       requests_flow(requests) &&
	       finding->cost_ns <= (double)requests->served.total_ns * edge_allowance &&
	       (finding->is_of_tasks ||
		waits * RARE_STALL_DIVISOR >= requests->served.lengths.count);
}

static void add_request_subject(struct text *text, const struct analysis *analysis,
				const struct finding *finding)
{
	const struct requests *requests = &analysis->findings.requests;
	double mean_ns = requests_mean_ns(requests);
	bool is_estimate = finding->sides[AFTER].stats.estimated && !finding->upstream;

	text_printf(text, "Requests take %s, and wait ", format_time(mean_ns).text);
	/* The loop's one wait serves many requests, so its time is not theirs. */
	if (finding->demand != DEMAND_HELPER)
		text_printf(
			text, "%s%s of that ", is_estimate ? "≈" : "",
			format_time(MIN(finding->cost_ns / (double)requests->served.lengths.count,
					mean_ns))
				.text);
}

static void add_yardstick(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	const struct finding_side *side = &finding->sides[AFTER];
	double whole_ns = (double)details_duration_ns(analysis_details(analysis, AFTER));
	double ns = (double)side->weight * analysis->waits->unit.ns;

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
	uint64_t clients = details_sum(analysis_details(analysis, AFTER), work.unserved_clients);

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

static void add_wait_sentence(struct text *text, const struct analysis *analysis,
			      const struct finding *finding)
{
	bool is_per_request = is_part_of_each_request(analysis, finding);

	if (is_per_request) {
		add_request_subject(text, analysis, finding);
	} else if (finding->upstream) {
		text_printf(text, "Requests waited %s in all, ",
			    format_time(finding->cost_ns).text);
		if (finding->calls)
			text_printf(text, "over %s, ", format_counted(finding->calls, "call").text);
	} else {
		add_threads(text, analysis, finding);
		text_printf(
			text, analysis->waits->unit.ns > 0 ? " %s %s " : " %s (%s) ",
			finding->reason == REASON_RUNNING ? "spent" : "waited",
			format_scaled(&analysis->scale, AFTER, finding->sides[AFTER].weight).text);
	}
	if (finding->demand == DEMAND_HELPER)
		text_add_string(text, "for another thread");
	else
		add_finding_wait(text, analysis, finding);
	if (!reason_is_cpu_wait(finding->reason) && finding->demand != DEMAND_CALLS &&
	    finding->demand != DEMAND_HELPER) {
		add_source(text, analysis, finding);
		if (finding->program_caller) {
			text_add_string(text, ", under ");
			add_name(text, analysis->waits->profile, finding->program_caller);
		}
	}
	add_main_causes(text, analysis, finding);
	if (!is_per_request && !finding->upstream && !finding_is_stuck(finding))
		add_yardstick(text, analysis, finding);
	add_holders(text, analysis, finding);
	text_add_char(text, '.');
	add_hang(text, analysis, finding);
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
