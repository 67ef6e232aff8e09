#include "render/wording/requests.h"

#include "core/analysis/account/slow_requests.h"
#include "core/analysis/judge/limits.h"
#include "core/util/time_of_day.h"
#include "render/wording/wording.h"

/* The headline has their number and their mean, if they flow, and their p99 if they stall. */
static void add_answered(struct text *text, const struct analysis *analysis)
{
	const struct account *requests = &analysis->findings.requests;
	const struct wait_stats *lengths = &requests->served.lengths;
	bool is_frequent =
		requests->duration_ns && lengths->count * NS_PER_S >= requests->duration_ns;

	if (!requests_flow(requests))
		text_printf(text, "%s%s took %s%s. ", mark_of_estimate(lengths),
			    format_counted(lengths->count, "request").text,
			    format_time(requests_mean_ns(requests)).text,
			    lengths->count > 1 ? " on average" : "");
	if (is_frequent)
		text_printf(
			text, "%s%s a second were answered. ", mark_of_estimate(lengths),
			format_count(scale_rounded(lengths->count, NS_PER_S, requests->duration_ns))
				.text);
	if (lengths->count > 1) {
		text_printf(text, "The median took %s%s", mark_of_estimate(lengths),
			    format_time((double)stats_quantile(lengths, 0.5)).text);
		if (!requests_flow(requests) || !analysis->findings.stalls.count)
			text_printf(text, ", and p99 is %s%s", mark_of_estimate(lengths),
				    format_time((double)stats_quantile(lengths, 0.99)).text);
		text_add_string(text, ". ");
	}
	text_cut(text, text->length - 1);
}

void add_requests_summary(struct text *text, const struct analysis *analysis)
{
	const struct account *requests = &analysis->findings.requests;
	const struct endpoint *served = &requests->served;
	uint64_t streams = served->uncounted[UNCOUNTED_FOR_STREAM];

	if (!requests_exist(requests))
		return;
	if (served->lengths.count)
		add_answered(text, analysis);
	else
		text_add_string(text, "No request was answered.");
	if (served->errors)
		text_printf(text, " %s %s (HTTP 5xx).", format_count(served->errors).text,
			    served->errors == 1 ? "was a server error" : "were server errors");
	if (served->unanswered)
		text_printf(text, " %s got no answer before the connection was closed, after %s%s.",
			    format_count(served->unanswered).text,
			    format_time((double)served->unanswered_ns / (double)served->unanswered)
				    .text,
			    served->unanswered == 1 ? "" : " each");
	if (served->open)
		text_printf(text, " %s %s still open at the end, after %s%s of the recording.",
			    format_count(served->open).text, served->open == 1 ? "was" : "were",
			    format_time((double)served->open_ns / (double)served->open).text,
			    served->open == 1 ? "" : " each");
	if (served->connections)
		text_printf(text, " %s sat %s%s in the accept queue, or accepted but unread.",
			    format_counted(served->connections, "new connection").text,
			    format_time((double)served->connections_queued_ns /
					(double)served->connections)
				    .text,
			    served->connections == 1 ? "" : " each");
	if (streams)
		text_printf(text, " %s went on as %s, and %s not counted.",
			    format_counted(streams, "answer").text,
			    streams == 1 ? "a stream" : "streams", streams == 1 ? "is" : "are");
}

void add_slow_wait(struct text *text, const struct analysis *analysis,
		   const struct finding *finding)
{
	struct finding described = *finding;

	/* Its functions' shares are of all requests, and the slow ones may wait in another. */
	if (finding->function_share < 1 - limits.least_share)
		described.function = described.callee = 0;
	add_finding_wait(text, analysis, &described);
}

void add_slowest_requests(struct text *text, const struct analysis *analysis)
{
	struct slow_requests slow = find_slow_requests(&analysis->findings.requests);
	AUTO_FREE struct slow_waits waits;

	list_slow_waits(&waits, &analysis->findings, analysis_details(analysis, AFTER), &slow);
	if (!slow.count)
		return;
	text_printf(text, " The slowest %s took %s%s", format_count(slow.count).text,
		    format_time(slow.mean_ns).text, slow.count > 1 ? " each" : "");
	/* A wait that is a small part of their time is not why they are slow. */
	if (waits.count && (waits.at[0].slow_ns - waits.at[0].other_ns) * 4 >= slow.mean_ns) {
		text_printf(text, ", and waited %s of that ",
			    format_time(waits.at[0].slow_ns).text);
		add_slow_wait(text, analysis, waits.at[0].finding);
		text_add_string(text, "; --slower-than draws their waits alone");
	}
	text_add_char(text, '.');
}

void add_request_part_name(struct text *text, const struct request_part *part)
{
	switch (part->kind) {
	case PART_QUEUED:
		text_add_string(text, "queued, not yet read");
		break;
	case PART_RUNNING:
		text_add_string(text, "running");
		break;
	case PART_WAITING:
		text_add_string(text, "waiting ");
		add_awaited(text,
			    (struct awaited_thing){
				    part->reason,
				    .words = part->is_for_pool ? "a pool or a semaphore" : NULL,
				    .task = part->is_of_tasks ? "task" : NULL });
		break;
	case PART_UPSTREAM:
		text_add_string(text, "waiting for ");
		add_quoted_path(text, part->peer);
		break;
	case PART_BEHIND_OTHERS:
		text_add_string(text, "read, and behind other work of its thread");
		break;
	case PART_UNEXPLAINED:
		text_add_string(text, "parked in the program, where no thread waits for it");
		break;
	case PART_UPLOAD:
		text_add_string(text, "being sent by the client");
		break;
	case PART_HELD_BACK:
		text_add_string(text, "held back by Nagle's algorithm");
		break;
	case PART_OTHER:
		text_add_string(text, "running, queued, or in waits not tied to it");
		break;
	}
}

void add_request_part_in_brief(struct text *text, const struct request_part *part)
{
	static const char *const brief[] = {
		[PART_QUEUED] = "queued",
		[PART_BEHIND_OTHERS] = "behind other requests",
		[PART_UNEXPLAINED] = "where no thread works or waits for them",
		[PART_OTHER] = "elsewhere",
		[PART_HELD_BACK] = NULL,
	};

	if (brief[part->kind])
		text_add_string(text, brief[part->kind]);
	else
		add_request_part_name(text, part);
}

const char *title_of_account(const struct account *account)
{
	if (account->service.is_job)
		return "Where the job's time went";
	return requests_flow(account) ? "Where a request's time goes"
				      : "Where the requests' time went";
}

void add_arrival(struct text *text, const struct profile *profile,
		 const struct single_request *request)
{
	bool with_date = details_span_days(&profile->sides[AFTER].details);

	text_printf(text, "%s UTC", format_clock_ms(request->kept->start_ns, with_date).text);
	if (request->handler && request->handler != request->waits.at[0].function) {
		text_add_string(text, " under ");
		add_name(text, profile, request->handler);
	}
}

void add_single_wait(struct text *text, const struct profile *profile,
		     const struct single_wait *wait)
{
	text_add_string(text, wait->reason == REASON_RUNNING ? "" : "waiting ");
	add_awaited(text, (struct awaited_thing){ wait->reason, wait->evidence });
	text_add_string(text, wait->function || wait->callee ? " in " : "");
	add_call(text, profile, wait->function, wait->callee);
}
