#include "render/report/judgement_tables.h"

#include "core/analysis/account/single_requests.h"
#include "core/analysis/account/slow_requests.h"
#include "core/analysis/compare/changes.h"
#include "core/analysis/compare/latency.h"
#include "render/wording/change.h"
#include "render/wording/requests.h"
#include "render/wording/uncounted.h"

/* Of a request's time. */
static const double least_part = 0.005;

static double each_request_ns(const struct account *requests, const struct request_part *like)
{
	const struct request_part *part = account_part_like(requests, like);

	return part ? part->ns / (double)requests->served.lengths.count : 0;
}

static void add_part_change(struct table *table, const struct account *const sides[SIDE_COUNT],
			    const struct request_part *part)
{
	struct text name = {};
	double before = each_request_ns(sides[BEFORE], part),
	       after = each_request_ns(sides[AFTER], part);

	if (before < requests_mean_ns(sides[BEFORE]) * least_part &&
	    after < requests_mean_ns(sides[AFTER]) * least_part)
		return;
	add_request_part_name(&name, part);
	if (part->peer)
		add_calls_change(&name, calls_for_each_request(sides[BEFORE], part->peer),
				 calls_for_each_request(sides[AFTER], part->peer));

	table_add_times(table_begin_row(table, &name, -1), before, after);
}

static struct table table_of_request_changes(const struct comparison *comparison)
{
	const struct account *const sides[SIDE_COUNT] = {
		[BEFORE] = comparison_front(comparison, BEFORE),
		[AFTER] = comparison_front(comparison, AFTER)
	};
	struct table table = { "Where a request's time goes" };

	ADD_COLUMNS(&table, "Part", "Before", "After", "Change");
	if (!requests_flow(sides[BEFORE]) || !requests_flow(sides[AFTER]))
		return table;
	list_for_each(part, &sides[AFTER]->parts)
		add_part_change(&table, sides, part);
	list_for_each(part, &sides[BEFORE]->parts)
		if (each_request_ns(sides[AFTER], part) <= 0)
			add_part_change(&table, sides, part);
	return table;
}

struct table table_of_request_time(const struct analysis *analysis)
{
	if (analysis_is_comparison(analysis))
		return table_of_request_changes(&analysis->findings.compared);

	const struct account *requests = &analysis->findings.requests;
	double each = requests_flow(requests) ? (double)requests->served.lengths.count : 1;
	struct table table = { title_of_account(requests) };

	ADD_COLUMNS(&table, "Part", each > 1 ? "Each" : "In all", "Share");
	list_for_each(part, &requests->parts) {
		struct text name = {};

		if (part->ns < requests->whole_ns * least_part)
			continue;
		add_request_part_name(&name, part);

		struct table_row *row = table_begin_row(
			&table, &name,
			request_part_is_queue(part) ? QUEUED_COLOR
						    : (int)color_of_reason(part->reason, false));

		table_add_time(row, part->ns / each);
		table_add_cell(row, format_rough_percent(part->ns / requests->whole_ns), part->ns);
	}
	return table;
}

static int most_time_first(const void *left, const void *right)
{
	const struct endpoint *a = *(const struct endpoint *const *)left,
			      *b = *(const struct endpoint *const *)right;

	return COMPARE(b->total_ns + b->unanswered_ns, a->total_ns + a->unanswered_ns)
		       ?: COMPARE(a, b);
}

static void add_endpoint_row(struct table *table, const struct endpoint *endpoint,
			     bool with_failures)
{
	const struct wait_stats *lengths = &endpoint->lengths;
	const struct phrase none = { "–" };
	struct text name = {};

	text_add_string(&name, endpoint->role == ENDPOINT_SERVED ? "served on " : "calls to ");
	add_quoted_path(&name, endpoint->name);
	if (why_uncounted(endpoint))
		text_add_string(&name, lengths->count ? ", in part" : ", not counted");
	if (lengths->estimated && lengths->count)
		text_add_string(&name, " (≈)");

	struct table_row *row = table_begin_row(table, &name, -1);
	bool has_count = lengths->count || endpoint->unanswered;

	table_add_cell(row, has_count ? format_count(lengths->count) : none,
		       (double)lengths->count);
	if (lengths->count) {
		table_add_time(row, (double)endpoint->total_ns / (double)lengths->count);
		table_add_time(row, (double)stats_quantile(lengths, 0.5));
		table_add_time(row, (double)stats_quantile(lengths, 0.99));
	} else {
		for (int column = 0; column < 3; column++)
			table_add_cell(row, none, 0);
	}
	if (!with_failures)
		return;
	table_add_cell(row, has_count ? format_count(endpoint->unanswered) : none,
		       (double)endpoint->unanswered);
	table_add_cell(row, has_count ? format_count(endpoint->errors) : none,
		       (double)endpoint->errors);
}

struct table table_of_endpoints(const struct analysis *analysis, size_t limit)
{
	AUTO_FREE LIST(const struct endpoint *) endpoints = {};
	struct table table = { "Requests served and calls made" };
	bool with_failures = false;

	if (analysis_is_comparison(analysis) || analysis->waits->is_narrowed)
		return table;
	list_for_each(endpoint, &analysis_details(analysis, AFTER)->endpoints) {
		if (endpoint->lengths.count || endpoint->unanswered || why_uncounted(endpoint))
			list_add(&endpoints, endpoint);
		with_failures |= endpoint->unanswered || endpoint->errors;
	}
	ADD_COLUMNS(&table, "Where", "Count", "Mean", "Median", "p99");
	if (with_failures)
		ADD_COLUMNS(&table, "Unanswered", "Errors");
	list_sort(&endpoints, most_time_first);
	for (size_t i = 0; i < MIN(endpoints.count, limit); i++)
		add_endpoint_row(&table, endpoints.at[i], with_failures);
	return table;
}

static void add_single_request_row(struct table *table, const struct profile *profile,
				   const struct single_request *request)
{
	const struct single_wait *longest = request->waits.at;
	struct text name = {};

	add_arrival(&name, profile, request);
	if (longest) {
		text_add_string(&name, ", ");
		add_single_wait(&name, profile, longest);
	}

	struct table_row *row = table_begin_row(
		table, &name, longest ? (int)color_of_reason(longest->reason, false) : -1);

	table_add_time(row, (double)request->kept->latency_ns);
	table_add_time(row, (double)request->kept->queued_ns);
	table_add_time(row, longest ? (double)longest->ns : 0);
}

struct table table_of_single_requests(const struct analysis *analysis, size_t limit)
{
	struct slow_requests slow = find_slow_requests(&analysis->findings.requests);
	struct table table = { "The slowest requests" };
	CLEANUP(single_requests_free) struct single_requests requests;

	list_single_requests(&requests, analysis->waits);
	ADD_COLUMNS(&table, "Arrival and longest wait", "Took", "Queued", "That wait");
	list_for_each(request, &requests)
		if (slow.count && request->kept->latency_ns >= slow.least_ns &&
		    table.rows.count < limit)
			add_single_request_row(&table, analysis->waits->profile, request);
	return table;
}

static void add_thread_and_wait(struct text *text, const struct analysis *analysis,
				const struct finding *finding)
{
	if (finding->thread) {
		add_name(text, analysis->waits->profile, finding->thread);
		text_add_string(text, finding->other_thread_groups ? " and others, " : ", ");
	}
	text_add_string(text, "waiting ");
	add_finding_wait(text, analysis, finding);
}

static struct table table_of_steady_stalls(const struct analysis *analysis, size_t limit)
{
	const struct scale *scale = &analysis->scale;
	struct table table = { "Changes that are small, or within the noise" };

	ADD_COLUMNS(&table, "Where", "Before", "After", "Change, at least", "At most");
	list_for_each(finding, &analysis->findings.minor) {
		struct text name = {};

		if (table.rows.count == limit || !finding->change.is_known ||
		    reason_is_runner_noise(finding->reason) || !analysis->waits->off_cpu)
			continue;
		add_thread_and_wait(&name, analysis, finding);

		struct table_row *row = table_begin_row(&table, &name, -1);

		for (int side = BEFORE; side >= AFTER; side--)
			table_add_cell(row, format_figure(scale, finding->figures[side]),
				       finding->figures[side]);
		table_add_cell(row, format_difference(scale, 0, finding->change.low),
			       finding->change.low);
		table_add_cell(row, format_difference(scale, 0, finding->change.high),
			       finding->change.high);
	}
	return table;
}

struct table table_of_minor_stalls(const struct analysis *analysis, size_t limit)
{
	struct table table = { "Minor stalls" };

	if (analysis_is_comparison(analysis))
		return table_of_steady_stalls(analysis, limit);
	ADD_COLUMNS(&table, "Where", "Time");
	list_for_each(finding, &analysis->findings.minor) {
		struct text name = {};

		if (table.rows.count == limit || !finding->sides[AFTER].weight)
			continue;
		add_thread_and_wait(&name, analysis, finding);
		table_add_cell(table_begin_row(&table, &name,
					       (int)color_of_reason(finding->reason, false)),
			       format_scaled(&analysis->scale, AFTER, finding->sides[AFTER].weight),
			       finding->figures[AFTER]);
	}
	return table;
}

struct table table_of_slow_requests(const struct analysis *analysis, size_t limit)
{
	struct slow_requests slow = find_slow_requests(&analysis->findings.requests);
	struct table table = { "What the slowest requests wait for" };
	AUTO_FREE struct slow_waits rows;

	list_slow_waits(&rows, &analysis->findings, analysis_details(analysis, AFTER), &slow);
	list_add(&table.strings, format_string("Each of %s over %s", format_count(slow.count).text,
					       format_time((double)slow.least_ns).text));
	ADD_COLUMNS(&table, "Where", table.strings.at[0], "Each other");
	for (size_t i = 0; i < MIN(rows.count, limit); i++) {
		struct text name = {};

		add_slow_wait(&name, analysis, rows.at[i].finding);

		struct table_row *row = table_begin_row(
			&table, &name, (int)color_of_reason(rows.at[i].finding->reason, false));

		table_add_time(row, rows.at[i].slow_ns);
		table_add_time(row, rows.at[i].other_ns);
	}
	return table;
}

static void explain_list(struct lines *lines, const struct analysis *analysis,
			 const struct finding_list *list, size_t limit, const char *prefix)
{
	for (size_t i = 0; i < MIN(list->count, limit); i++) {
		const struct finding *finding = &list->at[i];
		struct text line = {};

		text_printf(&line, "%s of ",
			    finding->sides[AFTER].weight
				    ? format_scaled(&analysis->scale, AFTER,
						    finding->sides[AFTER].weight)
					      .text
				    : format_time(finding->cost_ns).text);
		add_thread_and_wait(&line, analysis, finding);
		text_printf(&line, ": %s%s. ", finding_verdict_name(finding), prefix);
		add_grounds(&line, finding);
		list_add(lines, text_take(&line));
	}
}

void list_explanations(struct lines *lines, const struct analysis *analysis, size_t limit)
{
	if (!analysis->waits->off_cpu)
		return;
	explain_list(lines, analysis, &analysis->findings.stalls, limit, "");
	explain_list(lines, analysis, &analysis->findings.minor, limit / 2, ", but minor");
	explain_list(lines, analysis, &analysis->findings.idle, limit, "");
}
