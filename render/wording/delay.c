#include "render/wording/delay.h"

#include <math.h>

#include "core/analysis/account/route.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/metrics.h"
#include "core/util/time_of_day.h"
#include "render/wording/wording.h"

/* NULL unless the finding's time is that of requests that were counted. */
static const struct account *account_delayed_by(const struct analysis *analysis,
						const struct finding *finding)
{
	const struct account *account = findings_account(&analysis->findings, finding->service);

	if (!account || !requests_flow(account) || finding->worker_ns + finding->request_ns <= 0 ||
	    finding_is_stuck(finding))
		return NULL;
	if (finding->demand == DEMAND_HELPER || reason_is_cpu_wait(finding->reason) ||
	    is_behind_queue(finding))
		return account;
	return finding->request_ns * 2 >= finding->cost_ns ? account : NULL;
}

/* No more than there were waits. 0 if it is not known. */
static double requests_delayed(const struct account *account, const struct finding *finding)
{
	const struct wait_stats *stats = &finding->sides[AFTER].stats;
	double waits = (double)(finding->calls ?: stats->count),
	       seen = (double)finding_requests(finding);

	if (finding->request_ns <= 0 || finding->is_of_tasks ||
	    reason_is_cpu_wait(finding->reason) || finding->demand == DEMAND_HELPER)
		return 0;
	/* Sampling passes over whole requests, unless each of them has many waits. */
	if (seen > 0 && !finding->calls &&
	    (!stats->estimated ||
	     waits >= (double)account->served.lengths.count * limits.many_calls))
		waits = MIN(waits, seen);
	return MIN(waits, (double)account->served.lengths.count);
}

bool delays_few_requests(const struct analysis *analysis, const struct finding *finding)
{
	const struct account *account = account_delayed_by(analysis, finding);
	double delayed = account ? requests_delayed(account, finding) : 0;

	return delayed > 0 && delayed < (double)account->served.lengths.count * limits.rare_share;
}

/* Not every call needs a wait, so the port's own count corrects it. */
double calls_for_each(const struct account *account, const struct finding *finding)
{
	const struct wait_stats *stats = &finding->sides[AFTER].stats;
	const char *peer = finding_peer(finding);

	list_for_each(part, &account->parts) {
		if (!peer || !part->peer || strcmp(peer, part->peer) != 0)
			continue;

		double mean = (double)part->calls / (double)account->served.lengths.count;
		bool is_known = stats->count && (!stats->estimated || mean >= limits.many_calls);

		return is_known ? MAX(mean, finding->waits_per_request * (double)part->calls /
						    (double)stats->count)
				: mean;
	}
	return 0;
}

static struct phrase counted_calls(const struct account *account, const struct finding *finding)
{
	return format_counted((uint64_t)llround(calls_for_each(account, finding)), "call");
}

bool is_many_calls(const struct analysis *analysis, const struct finding *finding)
{
	const struct account *account = account_delayed_by(analysis, finding);
	const struct wait_stats *stats = &finding->sides[AFTER].stats;

	/* Many quick calls beside a few slow ones are not the cause. */
	return account && calls_for_each(account, finding) >= limits.many_calls &&
	       (double)stats->longest_ns < limits.long_wait_ns + (double)stats_quantile(stats, 0.5);
}

bool is_behind_queue(const struct finding *finding)
{
	return finding->queue_ns > finding->request_ns && finding->demand != DEMAND_HELPER;
}

void add_service_if_many(struct text *text, const struct analysis *analysis,
			 const struct account *account)
{
	size_t serving = 0;

	list_for_each(each, &analysis->findings.accounts)
		serving += requests_exist(each) && !each->service.is_followed;
	if (serving < 2 || !account->service.program)
		return;
	text_add_string(text, " to ");
	add_quoted(text, account->service.program);
	if (account->port && starts_with(account->port, "port "))
		text_printf(text, " on %s", account->port);
}

static struct phrase for_each_request(const struct account *account, double ns)
{
	return format_time(
		MIN(ns / (double)account->served.lengths.count, requests_mean_ns(account)));
}

/* Where each request gets a new thread or a task, their number is no limit. */
bool has_pool(const struct analysis *analysis, const struct account *account)
{
	uint64_t workers = account->service.workers;
	const struct profile *tasks = metric_find(analysis->waits->profile, METRIC_TASKS);

	for (size_t i = 0; tasks && i < tasks->sides[AFTER].details.stacks.count; i++) {
		const struct stack_detail *task = &tasks->sides[AFTER].details.stacks.at[i];

		if (account_covers(account, task->service) &&
		    task->judged_evidence & EVIDENCE_REQUEST)
			return false;
	}
	return workers && workers * 2 <= account->served.lengths.count;
}

void add_busy_workers(struct text *text, const struct analysis *analysis,
		      const struct account *account, const struct finding *finding)
{
	uint64_t workers = account->service.workers;
	bool is_pool = has_pool(analysis, account);

	if (workers == 1)
		text_add_string(text, "its one worker is busy. That spends");
	else if (is_pool && workers == 2)
		text_add_string(text, "both workers are busy. Those spend");
	else if (is_pool)
		text_printf(text, "all %s are busy. Those spend",
			    format_counted(workers, "worker").text);
	else
		text_add_string(text, "no worker is free. The workers spend");
	text_printf(text, " %s of %s busy time %s", format_rough_percent(finding->busy_share).text,
		    workers == 1 ? "its" : "their",
		    finding->reason == REASON_RUNNING ? "" : "waiting ");
}

static void add_queue_for_connection(struct text *text, const struct analysis *analysis,
				     const struct account *account)
{
	struct pool pool = pool_of(account, analysis_details(analysis, AFTER));
	struct phrase queued = for_each_request(account, requests_queue_ns(account));

	if (pool.is_full)
		text_printf(
			text,
			"queue for %s of that for a connection, since its pool of %s is in use.",
			queued.text, format_count(pool.size).text);
	else
		text_printf(
			text,
			"are held for %s of that while no thread works for them, as in a queue for a connection.",
			queued.text);
}

bool add_delay(struct text *text, const struct analysis *analysis, const struct finding *finding)
{
	const struct account *account = account_delayed_by(analysis, finding);
	const char *about = finding->sides[AFTER].stats.estimated && !finding->upstream ? "≈" : "";

	if (!account)
		return false;

	double queued_ns = requests_queue_ns(account);

	text_add_string(text, "Requests");
	add_service_if_many(text, analysis, account);
	text_printf(text, " take %s, and ", format_time(requests_mean_ns(account)).text);
	if (finding->is_in_bursts) {
		text_printf(text, "up to %s, as a worker now and then stays ",
			    format_time((double)account->served.lengths.longest_ns).text);
	} else if (finding->demand == DEMAND_HELPER) {
		/* The loop's one wait serves many requests, so its time is not theirs. */
		text_add_string(text, "wait ");
	} else if (is_behind_queue(finding) && finding->demand == DEMAND_CALLS) {
		add_queue_for_connection(text, analysis, account);
		text_printf(text, " Then they wait %s ",
			    for_each_request(account, finding->sides[AFTER].accounted_ns).text);
	} else if (is_behind_queue(finding)) {
		text_printf(text, "queue for %s of that, since ",
			    for_each_request(account, queued_ns).text);
		add_busy_workers(text, analysis, account, finding);
	} else {
		text_printf(text, "%s %s%s of that ",
			    finding->reason == REASON_RUNNING ? "spend" : "wait", about,
			    for_each_request(account, finding->sides[AFTER].accounted_ns).text);
	}
	return true;
}

static void add_calling_service(struct text *text, const struct analysis *analysis,
				const struct finding *finding)
{
	const struct account *caller =
		findings_account(&analysis->findings, finding->caller.service);

	if (!finding->caller.service || !caller || !caller->service.program)
		return;
	text_add_string(text, " That holds up ");
	add_quoted(text, caller->service.program);
	if (finding->caller.function) {
		text_add_string(text, ", in ");
		add_name(text, analysis->waits->profile, finding->caller.function);
	}
	text_add_char(text, '.');
}

static bool is_called_from(const struct finding *finding, uint32_t function)
{
	bool found = finding->function == function || finding->telling_caller == function;

	for (size_t i = 0; i < MAX_CALLERS; i++)
		found |= finding->callers[i] == function;
	return found;
}

/* Much of the price of many small calls is in making each of them. */
static void add_calls_from(struct text *text, const struct analysis *analysis, uint32_t function)
{
	const struct finding_list *lists[] = { &analysis->findings.stalls,
					       &analysis->findings.minor };

	for (size_t i = 0; function && i < ARRAY_SIZE(lists); i++) {
		list_for_each(calls, lists[i]) {
			if (!is_called_from(calls, function) || !is_many_calls(analysis, calls))
				continue;
			text_printf(text, " That function makes %s to ",
				    counted_calls(account_delayed_by(analysis, calls), calls).text);
			add_quoted_path(text, finding_peer(calls));
			text_add_string(text, " for one request.");
			return;
		}
	}
}

void add_many_calls(struct text *text, const struct analysis *analysis,
		    const struct finding *finding)
{
	if (is_many_calls(analysis, finding))
		text_printf(text, " That is %s for one request.",
			    counted_calls(account_delayed_by(analysis, finding), finding).text);
}

/* A runtime may not tell what its tasks wait for. A pool that is in full use then suggests it. */
static void add_full_pool(struct text *text, const struct analysis *analysis,
			  const struct account *account)
{
	struct pool pool = pool_of(account, analysis_details(analysis, AFTER));

	if (!pool.is_full)
		return;
	text_printf(text, " Meanwhile its pool of %s to ",
		    format_counted(pool.size, "connection").text);
	add_quoted_path(text, pool.peer);
	text_add_string(text, " is in use, so they may queue for that.");
}

void add_delay_remarks(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	const struct account *account = account_delayed_by(analysis, finding);

	if (delays_few_requests(analysis, finding)) {
		double delayed = requests_delayed(account, finding);

		text_printf(text, " Only 1 request in %s meets it, and waits %s.",
			    format_count((uint64_t)llround((double)account->served.lengths.count /
							   delayed))
				    .text,
			    format_time(finding->cost_ns / delayed).text);
	}
	add_many_calls(text, analysis, finding);
	if (account && finding->is_of_tasks && finding->reason == REASON_OTHER)
		add_full_pool(text, analysis, account);
	if (account && finding->gil_ns >= account->whole_ns * limits.least_share)
		text_printf(
			text,
			" They also wait %s for the interpreter's global lock (GIL), which is held meanwhile.",
			for_each_request(account, finding->gil_ns).text);
	if (finding_is_computing(finding))
		add_calls_from(text, analysis, finding->function);
	add_calling_service(text, analysis, finding);
}

static void add_moment(struct text *text, const struct moment *worst, bool with_date)
{
	if (!worst->second)
		return;
	if (worst->step_seconds > 1)
		text_printf(text, " It was worst in the %s from",
			    format_counted(worst->step_seconds, "second").text);
	else
		text_add_string(text, " It was worst at");
	text_printf(text, " %s UTC, with a latency of %s.",
		    format_clock(worst->second * NS_PER_S, with_date).text,
		    format_time(worst->latency_ns).text);
	if (worst->burst_seconds)
		text_printf(text, " Nearly all of it fell in one burst of %s.",
			    format_time((double)worst->burst_seconds * NS_PER_S).text);
}

void add_delay_figures(struct text *text, const struct analysis *analysis,
		       const struct finding *finding)
{
	const struct account *account = account_delayed_by(analysis, finding);

	if (account && !is_behind_queue(finding) && finding->demand != DEMAND_HELPER &&
	    finding->queue_ns >= account->whole_ns * limits.least_share)
		text_printf(text, " Requests queue behind it for another %s each.",
			    for_each_request(account, finding->queue_ns).text);

	/* A thread that serves one request in several turns seems to serve several. */
	bool is_overcounted =
		account && finding_requests(finding) > account->served.lengths.count +
							       account->served.open +
							       account->served.unanswered;

	/* A database that looks for deadlocks each second wakes many times in one wait for a lock.
	 */
	if (finding->waits_per_request >= 2 && !is_overcounted &&
	    !finding->sides[AFTER].stats.estimated && !reason_is_cpu_wait(finding->reason) &&
	    !is_many_calls(analysis, finding))
		text_printf(text, " Those waits are of %s, which waited %s each.",
			    format_counted(finding_requests(finding), "request").text,
			    format_time(finding->cost_ns / (double)finding_requests(finding)).text);
	add_moment(text, &finding->worst, details_span_days(analysis_details(analysis, AFTER)));
}
