/* The answer in one line. It says that nothing is wrong only where there is evidence for that. */
#include "core/analysis/account/answer.h"
#include "core/analysis/judge/judge.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/merge.h"
#include "render/wording/change.h"
#include "render/wording/delay.h"
#include "render/wording/requests.h"
#include "render/wording/uncounted.h"
#include "render/wording/wording.h"

enum {
	MAX_UNCOUNTED_PORTS = 2,
	MAX_PARTS = 3,
};

static void add_answered(struct text *text, const struct analysis *analysis)
{
	const struct account *requests = &analysis->findings.requests;
	const char *about = mark_of_estimate(&requests->served.lengths);

	text_printf(text, "%s%s", about,
		    format_counted(requests->served.lengths.count, "request").text);
	add_service_if_many(text, analysis, requests);
	text_printf(text, " took %s%s%s", about, format_time(requests_mean_ns(requests)).text,
		    requests->served.lengths.count > 1 ? " on average" : "");
}

/* ": 87% queued, 12% waiting for port 5432." */
static void add_largest_parts(struct text *text, const struct account *account)
{
	for (size_t i = 0; i < MIN(account->parts.count, MAX_PARTS); i++) {
		const struct request_part *part = &account->parts.at[i];
		uint64_t calls =
			scale_rounded(part->calls, 1, MAX(account->served.lengths.count, 1));

		if (part->ns < account->whole_ns * limits.least_share)
			break;
		text_printf(text, "%s %s ", i ? "," : ":",
			    format_rough_percent(part->ns / account->whole_ns).text);
		add_request_part_in_brief(text, part);
		if (calls > 1)
			text_printf(text, " in %s each", format_counted(calls, "call").text);
	}
	text_add_char(text, '.');
}

static double stalls_of_tasks_ns(const struct finding_list *stalls)
{
	double ns = 0;

	list_for_each(finding, stalls)
		ns += finding->is_of_tasks ? finding->cost_ns : 0;
	return ns;
}

static void add_stalls(struct text *text, const struct analysis *analysis)
{
	const struct findings *findings = &analysis->findings;
	const uint64_t *totals = findings->totals.by_panel[AFTER];
	const struct account *requests = &findings->requests;
	uint64_t unserved = count_unserved_clients(analysis_details(analysis, AFTER));

	if (requests_flow(requests)) {
		add_answered(text, analysis);
		text_printf(
			text, ", p99 %s",
			format_time((double)stats_quantile(&requests->served.lengths, 0.99)).text);
		add_largest_parts(text, requests);
		return;
	}
	if ((unserved || requests->served.open) && !requests_go_unanswered(requests)) {
		text_printf(text, "%s got no answer. ",
			    format_counted(MAX(unserved, requests->served.open), "client").text);
	}
	if (findings->stalls.at[0].is_of_tasks) {
		text_printf(text, "%s stalled for ≈%s.",
			    capital_plural(waiter_of(analysis, findings->stalls.at)).text,
			    format_time(stalls_of_tasks_ns(&findings->stalls)).text);
		return;
	}
	text_printf(text, "%s ", capital_plural(waiter_noun(analysis)).text);
	if (finding_is_computing(findings->stalls.at))
		text_printf(text, "ran for %s, ", format_time(findings->stalls.at[0].cost_ns).text);
	text_printf(text, analysis->waits->are_tasks ? "stalled for ≈%s" : "stalled for %s",
		    format_scaled(&analysis->scale, AFTER, totals[PANEL_STALLS]).text);
	if (totals[PANEL_IDLE])
		text_printf(text, ", and were idle%s for %s",
			    findings->unsure_weight * 2 > totals[PANEL_IDLE] ? " or unsure" : "",
			    format_scaled(&analysis->scale, AFTER, totals[PANEL_IDLE]).text);
	text_add_char(text, '.');
	if (findings->answer == ANSWER_UNSURE)
		text_add_string(text, " That the first finding is a stall is a guess.");
	if (!analysis->waits->workers && findings->stalls.at[0].reason == REASON_PREEMPTED)
		text_add_string(text, " The main cause is a lack of CPU.");
	if (!analysis->waits->workers && findings->stalls.at[0].reason == REASON_THROTTLED)
		text_add_string(text, " The main cause is a lack of CPU quota.");
}

static void add_largest_unsure(struct text *text, const struct analysis *analysis)
{
	list_for_each(finding, &analysis->findings.idle) {
		if (finding->kind != KIND_IDLE_GUESSED)
			continue;
		text_printf(
			text, " The largest wait that may or may not be a stall is %s of ",
			format_scaled(&analysis->scale, AFTER, finding->sides[AFTER].weight).text);
		add_name(text, analysis->waits->profile, finding->thread);
		text_add_string(text, ", waiting ");
		add_finding_wait(text, analysis, finding);
		text_add_char(text, '.');
		return;
	}
}

static void add_long_poll(struct text *text, const struct analysis *analysis)
{
	list_for_each(finding, &analysis->findings.idle) {
		if (finding->grounds != GROUNDS_LONG_POLL)
			continue;
		text_add_string(text, " Their threads wait ");
		add_finding_wait(text, analysis, finding);
		text_add_char(text, '.');
		return;
	}
}

static void add_unsure(struct text *text, const struct analysis *analysis)
{
	const struct account *requests = &analysis->findings.requests;
	uint64_t unserved = count_unserved_clients(analysis_details(analysis, AFTER));

	if (requests_are_unexplained(requests) && requests_predate_recording(requests)) {
		text_printf(
			text,
			"No stall is certain: no thread is held up. %s %s waited since before the recording, as a queue's consumers and long polls do. If a prompt answer was due, the cause is hidden in the program, as behind an async lock.",
			format_counted(requests->served.open, "client").text,
			requests->served.open == 1 ? "has" : "have");
		return;
	}
	if (requests_go_unanswered(requests) && !requests_flow(requests)) {
		text_add_string(
			text,
			requests_are_unexplained(requests)
				? "The cause cannot be seen: no thread works or waits for them. They are parked in the program, as behind an async lock."
				: "No stall explains that.");
		return;
	}
	if (requests_are_unexplained(requests)) {
		if (requests_flow(requests) || !requests->served.open) {
			text_add_string(text, "No stall is certain. ");
			add_answered(text, analysis);
		} else {
			text_printf(text, "%s got no answer",
				    format_counted(requests->served.open, "request").text);
		}
		text_add_string(
			text,
			", and the cause cannot be seen: no thread is at work for them. They are parked in the program, as behind an async lock or a timer, or they are long polls.");
		add_long_poll(text, analysis);
		return;
	}
	if (unserved)
		text_printf(text, "%s got no answer, and the cause cannot be seen.",
			    format_counted(unserved, "client").text);
	else if (requests_go_unanswered(requests) || requests_get_errors(requests))
		text_add_string(text, "No stall explains that.");
	else if (analysis->findings.unsure_weight || requests->has_uncounted ||
		 analysis->findings.opaque_frame || requests_flow(requests))
		text_add_string(text, "No stall is certain.");
	else
		text_add_string(
			text,
			"No stall is worth naming among these waits, but they cannot show that nothing is wrong.");
	if (requests_flow(requests)) {
		text_add_char(text, ' ');
		add_answered(text, analysis);
		add_largest_parts(text, requests);
	}
	add_largest_unsure(text, analysis);
	if (windows_may_miss_stalls(analysis_details(analysis, AFTER)))
		text_add_string(
			text,
			" The machine was so busy that short stalls were only sampled, too little to rule them out; record for longer, or with --budget off.");
}

static void add_healthy(struct text *text, const struct analysis *analysis)
{
	const struct account *requests = &analysis->findings.requests;
	const uint64_t *totals = analysis->findings.totals.by_panel[AFTER];

	if (requests->served.lengths.count) {
		text_add_string(text, "No stall is worth naming. ");
		add_answered(text, analysis);
		add_largest_parts(text, requests);
		return;
	}
	text_printf(
		text,
		"No stall is worth naming: %s of the waiting is idle time, spent waiting for work.",
		format_rough_percent((double)totals[PANEL_IDLE] /
				     (double)(totals[PANEL_IDLE] + totals[PANEL_STALLS]))
			.text);
}

static void add_opaque_runtime(struct text *text, const struct analysis *analysis)
{
	const struct profile *profile = analysis->waits->profile;
	uint32_t frame = analysis->findings.opaque_frame;

	if (!frame)
		return;
	text_add_string(text, " The runtime in ");
	add_quoted(text,
		   profile_frame_info(profile, frame).module ?: profile_true_name(profile, frame));
	text_add_string(text, " runs tasks of its own, and what those wait for cannot be seen.");
}

static void add_answer(struct text *text, const struct analysis *analysis)
{
	const struct scale *scale = &analysis->scale;
	const uint64_t *after = analysis->findings.totals.by_panel[AFTER];

	if (analysis_is_comparison(analysis))
		add_change_headline(text, analysis);
	else if (analysis->waits->metric && !after[PANEL_STALLS])
		text_add_string(text, "No such event was recorded, or the filters kept none.");
	else if (analysis->waits->workers && !analysis->findings.stalls.count)
		text_add_string(text, "No stall passed the threshold.");
	else if (after[PANEL_RUNNING])
		text_printf(text, "Threads ran for %s, stalled for %s, and were idle for %s.",
			    format_scaled(scale, AFTER, after[PANEL_RUNNING]).text,
			    format_scaled(scale, AFTER, after[PANEL_STALLS]).text,
			    format_scaled(scale, AFTER, after[PANEL_IDLE]).text);
	else if (!after[PANEL_STALLS] &&
		 details_sum(analysis_details(analysis, AFTER), filters.slower_than_ns))
		text_add_string(
			text,
			requests_exist(&analysis->findings.requests)
				? "No wait is tied to the slow requests: they ran, queued unread, or were parked with no thread waiting for them."
				: "No request took that long.");
	else if (!after[PANEL_STALLS] && !after[PANEL_IDLE] && !analysis->findings.stalls.count)
		text_add_string(
			text,
			"No waits were recorded: the target never left the CPU, or the filters kept none. A CPU profiler shows where a busy program spends its time.");
	else if (!analysis->waits->off_cpu)
		text_printf(text, "%s in all.",
			    format_scaled(scale, AFTER, after[PANEL_STALLS]).text);
	else if (analysis->findings.stalls.count)
		add_stalls(text, analysis);
	else if (analysis->findings.answer == ANSWER_HEALTHY)
		add_healthy(text, analysis);
	else
		add_unsure(text, analysis);
}

void add_headline(struct text *text, const struct analysis *analysis)
{
	bool has_answer = findings_have_answer(analysis->waits) && !analysis->waits->is_narrowed;

	if (has_answer)
		add_failed_requests(text, &analysis->findings.requests);
	add_answer(text, analysis);
	if (has_answer)
		add_uncounted_ports(text, analysis_details(analysis, AFTER), MAX_UNCOUNTED_PORTS);
	add_opaque_runtime(text, analysis);
}
