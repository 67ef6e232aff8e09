#include "render/report/request_tables.h"

#include "core/analysis/account/handler_times.h"
#include "core/analysis/account/service_map.h"
#include "render/wording/requests.h"
#include "render/wording/steps.h"

double count_of_front(const struct analysis *analysis)
{
	const struct account *front = drawn_account(&analysis->findings, analysis->waits, AFTER);

	return front && requests_flow(front) ? (double)front->served.lengths.count : 1;
}

static void add_handler_name(struct text *text, const struct handler_times *times,
			     const struct handler_time *time, bool with_part)
{
	if (time->name)
		add_quoted(text, names_text(&times->names, time->name));
	else
		text_add_string(text, "in no known handler");
	if (with_part && time->largest_part.ns * 2 > time->ns[AFTER]) {
		text_add_string(text, ", mostly ");
		add_request_part_in_brief(text, &time->largest_part);
	}
}

static void add_requests_of_handler(struct table_row *row, const struct handler_time *time)
{
	const struct phrase none = { "–" };
	bool is_known = time->requests > 0;

	table_add_cell(row, is_known ? format_count((uint64_t)time->requests) : none,
		       time->requests);
	table_add_cell(row, is_known ? format_time(time->mean_ns) : none, time->mean_ns);
}

struct table table_of_handlers(const struct analysis *analysis, size_t limit)
{
	CLEANUP(handler_times_free) struct handler_times times;
	struct table table = { "Time by handler" };
	bool is_comparison = analysis_is_comparison(analysis), has_counts = false;

	handler_times_gather(&times, &analysis->findings, analysis->waits);
	list_for_each(time, &times)
		has_counts |= time->requests > 0 && time->ns[AFTER] > 0;
	if (is_comparison)
		ADD_COLUMNS(&table, "Handler", "Before", "After", "Change");
	else
		ADD_COLUMNS(&table, "Handler",
			    count_of_front(analysis) > 1 ? "Of the mean" : "In all", "Share");
	if (has_counts)
		ADD_COLUMNS(&table, "Requests that waited", "Their latency");
	list_for_each(time, &times) {
		struct text name = {};

		if ((time->name && table.rows.count >= limit) ||
		    time->ns[AFTER] + time->ns[BEFORE] < 1)
			continue;
		add_handler_name(&name, &times, time, !is_comparison);

		struct table_row *row = table_begin_row(&table, &name, -1);

		if (is_comparison) {
			table_add_times(row, time->ns[BEFORE], time->ns[AFTER]);
			continue;
		}
		table_add_time(row, time->ns[AFTER]);
		table_add_cell(row, format_rough_percent(time->ns[AFTER] / times.whole_ns[AFTER]),
			       time->ns[AFTER]);
		if (has_counts)
			add_requests_of_handler(row, time);
	}
	return table;
}

struct table table_of_links(const struct analysis *analysis)
{
	struct table table = { analysis_is_comparison(analysis) ? "Calls between services, after"
								: "Calls between services" };
	AUTO_FREE struct service_map map;

	service_map_make(&map, &analysis->findings, analysis->waits);
	ADD_COLUMNS(&table, "From and to", count_of_front(analysis) > 1 ? "Of the mean" : "In all");
	list_for_each(link, &map) {
		struct text name = {};

		add_quoted(&name, program_of(link->caller));
		text_add_string(&name, " → ");
		if (link->callee) {
			add_quoted(&name, program_of(link->callee));
			text_add_string(&name, " on ");
		}
		add_quoted_path(&name, link->peer);
		table_add_time(table_begin_row(&table, &name, -1),
			       link->ns / count_of_front(analysis));
	}
	return table;
}
